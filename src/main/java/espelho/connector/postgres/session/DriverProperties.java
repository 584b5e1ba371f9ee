package espelho.connector.postgres.session;

import espelho.config.PostgresSettings;
import espelho.model.EspelhoException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** The JDBC driver's properties for one connection attempt, with the secrets resolved. */
final class DriverProperties implements AutoCloseable {
  /** Properties that locking, timeouts or exact values rely on, or that have a setting. */
  private static final Set<String> RESERVED =
      Set.of(
          "ApplicationName",
          "autosave",
          "binaryTransfer",
          "binaryTransferDisable",
          "binaryTransferEnable",
          "logServerErrorDetail",
          "loginTimeout",
          "password",
          "preferQueryMode",
          "prepareThreshold",
          "socketFactory",
          "ssl",
          "sslmode",
          "sslrootcert",
          "user");

  private final Properties properties = new Properties();
  private final Duration limitPerHost;
  private final @Nullable Path authorities;

  DriverProperties(PostgresSettings settings, String applicationName, boolean findPrimary)
      throws SQLException {
    PGProperty.TCP_KEEP_ALIVE.set(properties, true);
    PGProperty.ASSUME_MIN_SERVER_VERSION.set(properties, "10");
    configureSsl(settings);
    settings.properties().forEach((name, value) -> properties.put(allowed(name), value.resolve()));
    PGProperty.USER.set(properties, settings.user().resolve());
    PGProperty.PASSWORD.set(properties, settings.password().resolve());
    PGProperty.APPLICATION_NAME.set(properties, applicationName);
    PGProperty.SOCKET_FACTORY.set(properties, AbortableSocket.Factory.class.getName());
    PGProperty.LOG_SERVER_ERROR_DETAIL.set(properties, false);
    PGProperty.BINARY_TRANSFER_ENABLE.set(properties, BinaryArrayParameter.arrayOids());
    // A plan kept from when a table was empty would scan it once it is large.
    PGProperty.PREPARE_THRESHOLD.set(properties, 0);
    limitPerHost =
        Duration.ofSeconds(
            settings.addresses().size() > 1 ? PGProperty.CONNECT_TIMEOUT.getInt(properties) : 0);
    if (settings.addresses().size() > 1) {
      // The driver shares one timeout among all hosts, so a silent one would use up the others'.
      PGProperty.CONNECT_TIMEOUT.set(properties, 0);
      PGProperty.TARGET_SERVER_TYPE.set(properties, findPrimary ? "primary" : "any");
    }
    authorities = needsJvmAuthorities() ? trustJvmAuthorities() : null;
  }

  Properties properties() {
    return properties;
  }

  /** How long each of several hosts may take to answer. Zero if the driver keeps the time. */
  Duration limitPerHost() {
    return limitPerHost;
  }

  @Override
  public void close() {
    if (authorities != null) {
      authorities.toFile().delete();
    }
  }

  private static String allowed(String name) {
    if (RESERVED.contains(name)) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "Espelho sets the driver property %s itself. Remove it from target.properties."
              .formatted(name));
    }
    return name;
  }

  private void configureSsl(PostgresSettings settings) {
    String mode = settings.sslMode();
    String rootCert = settings.sslRootCert();

    if (rootCert != null) {
      // As in libpq, naming a root certificate turns on verification.
      mode = mode.equals("require") ? "verify-ca" : mode;
      if (mode.startsWith("verify") && !Files.isReadable(Path.of(rootCert))) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "The certificate file %s cannot be read. Correct target.ssl_root_cert, or make the file readable wherever the job runs."
                .formatted(rootCert));
      }
      PGProperty.SSL_ROOT_CERT.set(properties, rootCert);
    }
    PGProperty.SSL_MODE.set(properties, mode);
  }

  private boolean needsJvmAuthorities() {
    return "verify-full".equals(PGProperty.SSL_MODE.getOrDefault(properties))
        && !isSet(PGProperty.SSL_ROOT_CERT)
        && !isSet(PGProperty.SSL_FACTORY)
        && !hasDefaultFile("root.crt");
  }

  /** Returns the temporary file that this took, if any. */
  private @Nullable Path trustJvmAuthorities() {
    boolean hasClientCertificate =
        isSet(PGProperty.SSL_CERT)
            || isSet(PGProperty.SSL_KEY)
            || (hasDefaultFile("postgresql.crt")
                && System.getProperty("javax.net.ssl.keyStore") == null);
    if (!hasClientCertificate) {
      PGProperty.SSL_FACTORY.set(properties, DefaultJavaSSLFactory.class.getName());
      return null;
    }
    Path copy = JvmTrustStore.export();
    PGProperty.SSL_ROOT_CERT.set(properties, copy.toString());
    return copy;
  }

  private boolean isSet(PGProperty property) {
    return !properties.getProperty(property.getName(), "").isEmpty();
  }

  private static boolean hasDefaultFile(String name) {
    return Files.exists(Path.of(System.getProperty("user.home"), ".postgresql", name));
  }
}
