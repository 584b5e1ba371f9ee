package espelho.connector.postgres;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.check.ForeignKeyRules;
import espelho.connector.postgres.check.ServerCheck;
import espelho.connector.postgres.deadletter.DeadLetterStore;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.ParallelLoader;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens a committer's sessions. The first takes the {@link AdvisoryLocks}, and the extra sessions
 * of a parallel load share them.
 */
final class LockingSessions {
  private static final Logger LOG = LoggerFactory.getLogger(LockingSessions.class);

  /** PostgreSQL keeps 63 bytes of an application name, and the owner's UUID must survive. */
  private static final int PIPELINE_NAME_CHARACTERS = 18;

  /** The sessions that hold the locks, and the table definitions read under them. */
  record OpenSessions(
      PostgresSession first, int backend, LockedTables tables, ParallelLoader loader) {
    void close() {
      loader.close();
      first.close();
    }
  }

  private final PostgresSettings settings;
  private final List<TableBinding> bindings;
  private final String pipelineName;
  private final @Nullable DeadLetterStore deadLetters;
  private final SessionFactory sessions;
  private final AdvisoryLocks locks;

  LockingSessions(
      PostgresSettings settings,
      List<TableBinding> bindings,
      String pipelineName,
      @Nullable DeadLetterStore deadLetters) {
    this.settings = settings;
    this.bindings = bindings;
    this.pipelineName = pipelineName;
    this.deadLetters = deadLetters;
    sessions = new SessionFactory(settings);
    locks = new AdvisoryLocks(bindings.stream().map(TableBinding::target).toList());
  }

  OpenSessions lock(String owner) {
    int kept = Math.min(pipelineName.length(), PIPELINE_NAME_CHARACTERS);
    String name = "espelho " + pipelineName.substring(0, kept) + " " + owner;
    PostgresSession first = sessions.open(name);
    OpenSessions held = null;
    try {
      held = hold(first, name);
      return held;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "locking the tables");
    } finally {
      if (held == null) {
        first.close();
      }
    }
  }

  void requireHeld(OpenSessions held) throws SQLException {
    locks.requireHeld(held.first(), held.backend());
  }

  void abort() {
    sessions.abort();
  }

  private OpenSessions hold(PostgresSession first, String name) throws SQLException {
    if (ServerCheck.isReadOnly(first)) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The target is read-only. If this is no failover, point target.host at the primary.");
    }
    locks.acquire(first, name);
    int backend = first.backendPid();
    LockedTables tables = LockedTables.read(first, bindings);
    if (deadLetters != null) {
      deadLetters.table().createIfMissing(first);
    }
    ParallelLoader loader =
        new ParallelLoader(
            first,
            tables,
            deadLetters,
            settings.maxConnections(),
            () -> join(name, backend, tables));
    return new OpenSessions(first, backend, tables, loader);
  }

  private Optional<PostgresSession> join(String name, int firstBackend, LockedTables tables) {
    PostgresSession session;
    try {
      session = sessions.open(name);
    } catch (EspelhoException e) {
      if (!e.isTransient()) {
        throw e;
      }
      // The existing sessions do the work. If the server is down, they will report it.
      LOG.debug("Loading over fewer connections than max_connections. {}", e.getMessage());
      return Optional.empty();
    }
    boolean joined = false;
    try {
      locks.join(session, firstBackend);
      if (tables.needReplicaRole()) {
        ForeignKeyRules.becomeReplica(session);
      }
      joined = true;
      return Optional.of(session);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "opening a connection for the load");
    } finally {
      if (!joined) {
        session.close();
      }
    }
  }
}
