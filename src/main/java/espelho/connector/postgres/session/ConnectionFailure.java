package espelho.connector.postgres.session;

import espelho.config.PostgresSettings;
import espelho.model.EspelhoException;
import java.net.UnknownHostException;
import java.security.GeneralSecurityException;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.postgresql.util.ServerErrorMessage;

/** Explains a failure to connect. No row has been sent yet, so messages are safe to quote. */
final class ConnectionFailure {
  private ConnectionFailure() {}

  static EspelhoException explain(SQLException error, PostgresSettings settings) {
    String server = "PostgreSQL at " + settings.host() + ":" + settings.port();
    Optional<String> reported = PostgresErrors.field(error, ServerErrorMessage::getMessage);
    if (reported.isPresent()) {
      return refusedByServer(error, server, reported.get(), settings);
    }
    if (causedBy(error, UnknownHostException.class)) {
      return transientFailure(
          "The host name " + settings.host() + " is not known. Check target.host.");
    }
    if (causedBy(error, GeneralSecurityException.class) || isFrom(error, "LibPQFactory")) {
      return misconfigured(
          "The SSL certificate of %s is not trusted under ssl_mode %s. Set target.ssl_root_cert to a PEM file with the authority that signed it, and check that it has not expired."
              .formatted(server, settings.sslMode()));
    }
    if (isFrom(error, "verifyPeerName")) {
      return misconfigured(
          "The SSL certificate of %s is for another host name. Set target.host to a name in the certificate, or ssl_mode to verify-ca."
              .formatted(server));
    }
    if (PostgresErrors.state(error).equals("08004")) {
      return isFrom(error, "enableSSL")
          ? misconfigured(
              "%s does not offer SSL, and ssl_mode is %s. Turn SSL on in the server, or set target.ssl_mode to disable on a network that you trust."
                  .formatted(server, settings.sslMode()))
          : misconfigured(
              "The login to %s failed: %s Check target.password."
                  .formatted(server, error.getMessage()));
    }
    if (causedBy(error, SSLException.class)) {
      return transientFailure(
          "The SSL handshake with %s failed. Check target.ssl_mode and the server's log."
              .formatted(server));
    }
    if (PostgresErrors.kind(error) == EspelhoException.Kind.TRANSIENT) {
      return transientFailure(
          "%s cannot be reached. Check target.host and target.port, that the server runs, and that no firewall is in the way."
              .formatted(server));
    }
    return misconfigured(
        "The driver cannot connect to %s (SQLSTATE %s). Check target.host, target.password and target.properties."
            .formatted(server, PostgresErrors.state(error)));
  }

  private static EspelhoException refusedByServer(
      SQLException error, String server, String message, PostgresSettings settings) {
    String remedy =
        switch (PostgresErrors.state(error)) {
          case "28P01" -> "Check target.user and target.password.";
          case "28000" -> "Check target.user, target.ssl_mode and the server's pg_hba.conf.";
          case "3D000" -> "Check target.database.";
          case PostgresErrors.NO_PRIVILEGE ->
              "Run: GRANT CONNECT ON DATABASE %s TO %s;"
                  .formatted(
                      SqlNames.quote(settings.database()),
                      SqlNames.quote(settings.user().resolve()));
          case "53300" -> "Close other connections, or raise the connection limit.";
          case "22023" ->
              message.contains("TimeZone")
                  ? "The driver sends the JVM's zone: start Java with -Duser.timezone=UTC."
                  : "Check target.properties.";
          default -> "See the server's log.";
        };
    String text = server + " refused the connection: " + message + ". " + remedy;
    boolean mayPass = PostgresErrors.kind(error) == EspelhoException.Kind.TRANSIENT;
    return mayPass ? transientFailure(text) : misconfigured(text);
  }

  /** Driver messages are translated and share a SQLSTATE, so this goes by the stack trace. */
  private static boolean isFrom(SQLException error, String methodOrClass) {
    StackTraceElement[] stack = error.getStackTrace();
    return stack.length > 0
        && (stack[0].getMethodName().equals(methodOrClass)
            || stack[0].getClassName().endsWith(methodOrClass));
  }

  private static boolean causedBy(Throwable error, Class<? extends Throwable> type) {
    return Stream.iterate(error, Objects::nonNull, Throwable::getCause).anyMatch(type::isInstance);
  }

  private static EspelhoException misconfigured(String message) {
    return new EspelhoException(EspelhoException.Kind.MISCONFIGURED, message);
  }

  private static EspelhoException transientFailure(String message) {
    return new EspelhoException(EspelhoException.Kind.TRANSIENT, message);
  }
}
