package espelho.connector.sqlserver;

import com.microsoft.sqlserver.jdbc.SQLServerDriver;
import espelho.config.SecretRotation;
import espelho.config.SqlServerSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/** Opens connections to SQL Server, with the driver properties that Espelho relies on. */
final class SqlServerConnections {
  static {
    // Registered in DriverManager, the driver would leak a finished job's class loader in a session
    // cluster.
    if (SQLServerDriver.class.getClassLoader() != ClassLoader.getSystemClassLoader()) {
      try {
        SQLServerDriver.deregister();
      } catch (SQLException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  private SqlServerConnections() {}

  /** {@code cancelled} ends the wait for a {@link SecretRotation}. */
  static Connection open(SqlServerSettings settings, BooleanSupplier cancelled)
      throws SQLException {
    return new SecretRotation(
            Diagnosis.server(settings),
            settings.user(),
            settings.password(),
            settings.properties(),
            LoginMethod::isRefusedSecret)
        .logIn(() -> logIn(settings), SecretRotation.WAIT, cancelled);
  }

  private static Connection logIn(SqlServerSettings settings) throws SQLException {
    LoginMethod login = LoginMethod.of(settings);
    Optional<Diagnosis> problem = login.problem(settings);
    if (problem.isPresent()) {
      throw new ConnectionException(problem.get());
    }
    Map<String, String> properties = properties(settings, login);
    Optional<Path> trustStore = TrustStoreFile.convert(properties);
    try {
      return connect(properties);
    } catch (SQLException e) {
      Optional<Diagnosis> found =
          e.getErrorCode() != 0
              ? Optional.empty()
              : new TlsFailure(settings, properties, e).diagnose().or(() -> diagnose(settings, e));
      throw found.isPresent() ? new ConnectionException(found.get().redacted(settings)) : e;
    } catch (RuntimeException | LinkageError e) {
      // The driver lets through whatever the libraries that get a token throw.
      throw new ConnectionException(
          login == LoginMethod.SERVER
              ? badProperty(settings, e)
              : LoginMethod.noToken(settings, e));
    } finally {
      trustStore.ifPresent(copy -> copy.toFile().delete());
    }
  }

  static Connection connect(Map<String, String> chosen) throws SQLException {
    Properties properties = new Properties();
    properties.putAll(chosen);
    return new SQLServerDriver().connect("jdbc:sqlserver://", properties);
  }

  /** For an error of the driver that is not about TLS. Empty if the server cannot be reached. */
  private static Optional<Diagnosis> diagnose(SqlServerSettings settings, SQLException failure) {
    if (DriverMessages.isAnyOf(
        failure,
        "R_MSALExecution",
        "R_ManagedIdentityTokenAcquisitionFail",
        "R_InvalidAccessTokenCallbackClass")) {
      return Optional.of(LoginMethod.noToken(settings, failure));
    }
    if (DriverMessages.isAnyOf(failure, "R_notConfiguredForIntegrated")) {
      return Optional.of(
          Diagnosis.permanent(
              "The driver has no native library for integratedSecurity.",
              "Set authenticationScheme to JavaKerberos or NTLM under source.properties."));
    }
    boolean mayPass =
        SqlServerErrors.isConnectionLost(failure)
            || DriverMessages.isAnyOf(failure, "R_severeError", "R_serverError")
            || DriverMessages.cause(failure, IOException.class).isPresent()
            || DriverMessages.cause(failure, InterruptedException.class).isPresent();
    return mayPass ? Optional.empty() : Optional.of(badProperty(settings, failure));
  }

  private static Diagnosis badProperty(SqlServerSettings settings, Throwable failure) {
    return Diagnosis.permanent(
        "The driver refused the settings for "
            + Diagnosis.server(settings)
            + ": "
            + DriverMessages.quote(settings, failure),
        "Correct source.properties.");
  }

  private static Map<String, String> properties(SqlServerSettings settings, LoginMethod login) {
    // The driver ignores the case of property names, so each must reach it only once.
    Map<String, String> chosen = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    chosen.put("applicationName", "Espelho");
    // Getting a token from Entra counts towards it.
    chosen.put("loginTimeout", login == LoginMethod.SERVER ? "10" : "30");
    chosen.put("socketTimeout", Long.toString(Duration.ofMinutes(30).toMillis()));
    settings.properties().forEach((name, value) -> chosen.put(name, value.resolve()));
    chosen.put("serverName", settings.host());
    if (settings.port() != SqlServerSettings.PORT_OF_INSTANCE) {
      chosen.put("portNumber", Integer.toString(settings.port()));
    }
    chosen.put("databaseName", settings.database());
    chosen.put("user", settings.user().resolve());
    chosen.put("password", settings.password().resolve());
    // Memory stays bounded only if results stream.
    chosen.put("responseBuffering", "adaptive");
    chosen.put("selectMethod", "direct");
    // Chunk bounds must reach the server unchanged.
    chosen.put("sendStringParametersAsUnicode", "true");
    // As text, a vector's elements have eight digits, one too few to be exact.
    chosen.put("vectorTypeSupport", "v1");
    // A silent reconnection in the middle of a poll could land on a restored database.
    chosen.put("connectRetryCount", "0");
    return chosen;
  }
}
