package espelho.connector.postgres.session;

import espelho.config.PostgresSettings;
import espelho.model.EspelhoException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.postgresql.Driver;

/** Opens sessions to PostgreSQL, and can abort all of them from any thread. */
public final class SessionFactory {
  private static final Duration CONNECT_LIMIT = Duration.ofSeconds(20);

  static {
    // Left in DriverManager, the driver would leak a finished job's classes in a session cluster.
    if (Driver.class.getClassLoader() != ClassLoader.getSystemClassLoader()) {
      try {
        Driver.deregister();
      } catch (SQLException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  /** Work that {@link #withSession} runs. */
  public interface SessionWork<T> {
    T run(PostgresSession session) throws SQLException;
  }

  private final PostgresSettings settings;
  private final Set<AbortableSocket> sockets = ConcurrentHashMap.newKeySet();
  private volatile boolean aborted;
  private volatile boolean poolerProbed;

  public SessionFactory(PostgresSettings settings) {
    this.settings = settings;
  }

  /** Runs the work in a new session. A failure goes through {@link PostgresErrors#explain}. */
  public static <T> T withSession(
      PostgresSettings settings, String applicationName, String doing, SessionWork<T> work) {
    try (PostgresSession session = new SessionFactory(settings).open(applicationName)) {
      return work.run(session);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, doing);
    }
  }

  /** Connects and sets the session up. Fails with an {@link EspelhoException}. */
  public PostgresSession open(String applicationName) {
    try {
      PostgresSession session = connect(applicationName);
      try {
        if (!poolerProbed) {
          refuseTransactionPooler(session, applicationName);
          poolerProbed = true;
        }
        SessionSetup.apply(session, settings.queryTimeout());
        return session;
      } catch (SQLException | RuntimeException e) {
        session.close();
        throw e;
      }
    } catch (SQLException e) {
      throw ConnectionFailure.explain(e, settings);
    }
  }

  /** Fails every current and later call, including connection attempts. */
  public void abort() {
    aborted = true;
    sockets.forEach(AbortableSocket::abort);
  }

  private PostgresSession connect(String applicationName) throws SQLException {
    Properties properties = DriverProperties.of(settings, applicationName);
    AbortableSocket socket = new AbortableSocket();
    sockets.removeIf(AbortableSocket::isAborted);
    sockets.add(socket);
    if (aborted) {
      socket.abort();
    }
    try {
      Connection connection =
          socket.withDeadline(CONNECT_LIMIT, () -> socket.connect(url(), properties));
      return new PostgresSession(connection, socket, settings.queryTimeout());
    } catch (SQLException e) {
      socket.abort();
      throw e;
    }
  }

  /** Must run before any setting is changed, which a pooler would pass to other clients. */
  private void refuseTransactionPooler(PostgresSession first, String name) throws SQLException {
    int own = first.backendPid();
    if (own == first.announcedBackendPid()) {
      return;
    }
    // Only a proxy announces a different process id. One that shares sessions gives both clients
    // the same backend, or moves a client between backends.
    try (PostgresSession second = connect(name)) {
      boolean steady = first.backendPid() == own;
      int other = second.backendPid();
      if (!steady || other == own || second.backendPid() != other || first.backendPid() != own) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "The target is a connection pooler in transaction mode, where the locks that keep out a second copy cannot work. Point target.host and target.port at PostgreSQL itself, or at a pool in session mode.");
      }
    }
  }

  private String url() {
    String host = settings.host();
    if (!host.matches("[\\p{L}\\p{N}_.:%\\[\\]-]+")) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "target.host is not a host name or an address. Write the name alone, with no URL around it.");
    }
    String address = host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host;
    String database = URLEncoder.encode(settings.database(), StandardCharsets.UTF_8);
    return "jdbc:postgresql://" + address + ":" + settings.port() + "/" + database;
  }
}
