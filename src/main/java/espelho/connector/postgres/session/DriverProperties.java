package espelho.connector.postgres.session;

import espelho.config.PostgresSettings;
import espelho.model.EspelhoException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.Set;
import org.postgresql.PGProperty;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Builds the JDBC driver's properties from the target's settings, resolving secrets. */
final class DriverProperties {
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

  private DriverProperties() {}

  static Properties of(PostgresSettings settings, String applicationName) {
    Properties properties = new Properties();
    PGProperty.TCP_KEEP_ALIVE.set(properties, true);
    PGProperty.ASSUME_MIN_SERVER_VERSION.set(properties, "10");
    configureSsl(settings, properties);
    settings.properties().forEach((name, value) -> properties.put(allowed(name), value.resolve()));
    PGProperty.USER.set(properties, settings.user().resolve());
    PGProperty.PASSWORD.set(properties, settings.password().resolve());
    PGProperty.APPLICATION_NAME.set(properties, applicationName);
    PGProperty.SOCKET_FACTORY.set(properties, AbortableSocket.Factory.class.getName());
    PGProperty.LOG_SERVER_ERROR_DETAIL.set(properties, false);
    PGProperty.BINARY_TRANSFER_ENABLE.set(properties, BinaryArrayParameter.arrayOids());
    // A plan kept from when a table was empty would scan it once it is large.
    PGProperty.PREPARE_THRESHOLD.set(properties, 0);
    return properties;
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

  private static void configureSsl(PostgresSettings settings, Properties properties) {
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
    } else if (mode.equals("verify-full")
        && !Files.exists(Path.of(System.getProperty("user.home"), ".postgresql", "root.crt"))) {
      PGProperty.SSL_FACTORY.set(properties, DefaultJavaSSLFactory.class.getName());
    }
    PGProperty.SSL_MODE.set(properties, mode);
  }
}
