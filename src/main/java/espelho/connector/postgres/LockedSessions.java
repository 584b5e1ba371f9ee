package espelho.connector.postgres;

import espelho.commit.store.TargetWalPosition;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.check.ForeignKeyCheck;
import espelho.connector.postgres.check.ServerCheck;
import espelho.connector.postgres.check.WalPositionQuery;
import espelho.connector.postgres.deadletter.DeadLetterStore;
import espelho.connector.postgres.index.DroppedIndexTable;
import espelho.connector.postgres.index.IndexRebuilder;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.write.ChangeApplier;
import espelho.connector.postgres.write.ExtraSessions;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.ParallelLoader;
import espelho.connector.postgres.write.StagedLoadPublisher;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A writer's sessions. The first takes the {@link AdvisoryLocks}, and the {@link ExtraSessions}
 * share them.
 */
final class LockedSessions implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LockedSessions.class);

  private final SessionFactory factory;
  private final String name;
  private final PostgresSession first;
  private final AdvisoryLocks locks;
  private final int firstBackend;
  private final WalPositionQuery wal;
  private final LockedTables tables;
  private final ExtraSessions extra;
  private final StagedLoadPublisher publisher;
  private final IndexRebuilder indexes;
  private final BatchDispatcher batches;
  private final AtomicBoolean reportedFewer = new AtomicBoolean();

  /** Locks the tables on the first session, which the caller must close if this fails. */
  LockedSessions(
      SessionFactory factory,
      String name,
      PostgresSession first,
      List<TableBinding> bindings,
      @Nullable DeadLetterStore deadLetters,
      PostgresSettings settings,
      DroppedIndexTable droppedIndexes,
      Runnable onIndexBuildsEnded)
      throws SQLException {
    if (ServerCheck.isReadOnly(first)) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The target is read-only. If this is no failover, point target.host at the primary.");
    }
    this.factory = factory;
    this.name = name;
    this.first = first;
    locks = new AdvisoryLocks(bindings.stream().map(TableBinding::target).toList());
    locks.acquire(first, name);
    firstBackend = first.backendPid();
    wal = new WalPositionQuery(first);
    tables = LockedTables.read(first, bindings);
    if (deadLetters != null) {
      deadLetters.table().createIfMissing(first);
    }
    extra = new ExtraSessions(settings.maxConnections(), this::join);
    publisher = new StagedLoadPublisher(first, tables, extra, settings.controlSchema());
    indexes = new IndexRebuilder(first, tables, extra, droppedIndexes, onIndexBuildsEnded);
    batches =
        new BatchDispatcher(
            first,
            tables,
            new ParallelLoader(first, tables, deadLetters, extra),
            new ChangeApplier(first, tables, deadLetters, extra, settings.apply()),
            publisher,
            indexes,
            settings);
    indexes.readDropped();
  }

  PostgresSession first() {
    return first;
  }

  /** The server's position, once it has confirmed that the first session still holds the locks. */
  TargetWalPosition verifiedPosition() throws SQLException {
    locks.requireHeld(first, firstBackend);
    return wal.read();
  }

  LockedTables tables() {
    return tables;
  }

  BatchDispatcher batches() {
    return batches;
  }

  IndexRebuilder indexes() {
    return indexes;
  }

  StagedLoadPublisher publisher() {
    return publisher;
  }

  @Override
  public void close() {
    batches.rollBackPrewrite();
    indexes.close();
    publisher.close();
    extra.close();
    first.close();
  }

  private Optional<PostgresSession> join() {
    PostgresSession session;
    try {
      session = factory.open(name, Duration.ZERO);
    } catch (EspelhoException e) {
      // The existing sessions do the work, even while a password is being rotated. If the server is
      // down, they will report it.
      if (!reportedFewer.getAndSet(true)) {
        LOG.info("Loading over fewer connections than max_connections. {}", e.getMessage());
      }
      return Optional.empty();
    }
    boolean joined = false;
    try {
      locks.join(session, firstBackend);
      if (tables.needReplicaRole()) {
        ForeignKeyCheck.becomeReplica(session);
      }
      joined = true;
      return Optional.of(session);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "opening another connection");
    } finally {
      if (!joined) {
        session.close();
      }
    }
  }
}
