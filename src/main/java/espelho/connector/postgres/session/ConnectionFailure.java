package espelho.connector.postgres.session;

import espelho.config.PostgresSettings;
import espelho.config.ServerAddress;
import espelho.model.EspelhoException;
import java.net.UnknownHostException;
import java.security.GeneralSecurityException;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.postgresql.util.ServerErrorMessage;

/** Explains a failure to connect. No row has been sent yet, so messages are safe to quote. */
final class ConnectionFailure {
  private ConnectionFailure() {}

  /** Whether another user name, password or token could help. */
  static boolean isRefusedLogin(SQLException error) {
    if (error instanceof NoPrimaryException none) {
      return none.failures().values().stream().anyMatch(ConnectionFailure::isRefusedLogin);
    }
    // The driver itself reports 08004 for an empty password, as in a file that is being written.
    String state = PostgresErrors.state(error);
    return state.startsWith("28") || (state.equals("08004") && !isFrom(error, "enableSSL"));
  }

  static EspelhoException explain(SQLException error, PostgresSettings settings) {
    return error instanceof NoPrimaryException none
        ? noPrimary(none, settings)
        : explain(
            error, settings, SqlNames.join(settings.addresses(), ", ", ServerAddress::toString));
  }

  static EspelhoException explain(
      SQLException error, PostgresSettings settings, ServerAddress host) {
    return explain(error, settings, host.toString());
  }

  /** A failover passes by itself, unless a host that could be the primary refuses for good. */
  private static EspelhoException noPrimary(NoPrimaryException none, PostgresSettings settings) {
    StringJoiner message = new StringJoiner(" ");
    message.add("No host under target.host is a primary that accepts connections.");
    boolean mayPass = true;
    for (ServerAddress host : settings.addresses()) {
      SQLException error = none.failures().get(host);
      if (error == null) {
        message.add("PostgreSQL at " + host + " is a standby, or is read-only for this role.");
      } else {
        EspelhoException failure = explain(error, settings, host);
        message.add(failure.getMessage());
        mayPass &= failure.isTransient();
      }
    }
    return mayPass
        ? transientFailure(
            message + " If no failover is under way, add the primary to target.host.")
        : misconfigured(message.toString());
  }

  private static EspelhoException explain(
      SQLException error, PostgresSettings settings, String address) {
    String server = "PostgreSQL at " + address;
    Optional<String> reported = PostgresErrors.field(error, ServerErrorMessage::getMessage);
    if (reported.isPresent()) {
      return refusedByServer(error, server, reported.get(), settings);
    }
    if (causedBy(error, UnknownHostException.class)) {
      return transientFailure(
          "The host name "
              + address.replaceFirst(":\\d+$", "")
              + " is not known. Check target.host.");
    }
    if (isFrom(error, "KeyManager")) {
      return misconfigured(
          "The client certificate or its key cannot be read. Check sslcert, sslkey and sslpassword under target.properties, that the files are readable wherever the job runs, and that other users cannot read the key (chmod 600).");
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
          "The SSL handshake with %s failed. Check target.ssl_mode, any client certificate under target.properties, and the server's log."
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
          case "28000" ->
              "Check target.user, target.ssl_mode, any client certificate under target.properties, and the server's pg_hba.conf.";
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
