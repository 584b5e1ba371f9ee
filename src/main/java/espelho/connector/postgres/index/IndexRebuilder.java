package espelho.connector.postgres.index;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SiblingSessions;
import espelho.connector.postgres.write.ExtraSessions;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.DaemonThreads;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds a writer's dropped indexes on its extra sessions, while commits go on. It holds nothing
 * that {@link DroppedIndexTable} lacks, so a lost connection costs only the builds under way. The
 * committer's thread makes every call except {@link #close}.
 */
public final class IndexRebuilder implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(IndexRebuilder.class);

  /** If the server allows no further connection for so long, commits wait for the builds. */
  private static final Duration CONNECTION_PATIENCE = Duration.ofMinutes(1);

  private static final Duration CANCEL_TIMEOUT = Duration.ofSeconds(1);

  private final PostgresSession first;
  private final LockedTables tables;
  private final ExtraSessions extra;
  private final DroppedIndexTable store;
  private final Runnable onBuildsEnded;
  private final Map<TableName, TableName> sourceByTarget = new HashMap<>();
  private final BuildQueue queue = new BuildQueue(IndexRebuilder::millis);
  private final List<DroppedIndex> toAdopt = new ArrayList<>();
  private final Set<PostgresSession> building = ConcurrentHashMap.newKeySet();
  private @Nullable Long refusedSinceMillis;
  private volatile boolean closed;

  /** {@code onBuildsEnded} runs on another thread, whenever a session has no more to build. */
  public IndexRebuilder(
      PostgresSession first,
      LockedTables tables,
      ExtraSessions extra,
      DroppedIndexTable store,
      Runnable onBuildsEnded) {
    this.first = first;
    this.tables = tables;
    this.extra = extra;
    this.store = store;
    this.onBuildsEnded = onBuildsEnded;
    tables.sources().forEach(source -> sourceByTarget.put(tables.binding(source).target(), source));
  }

  /** Takes on the indexes that are recorded as dropped. */
  public void readDropped() throws SQLException {
    for (DroppedIndex index : store.read(first, sourceByTarget.keySet())) {
      if (!index.hasTable()) {
        LOG.warn("{}", index.finding());
      } else if (queue.add(index, sourceByTarget.get(index.table()))) {
        toAdopt.add(index);
        LOG.info("{}", index.finding());
      }
    }
  }

  public Map<TableName, List<String>> missing() {
    return queue.missing();
  }

  /** Ends the builds that a write to these tables would wait for. */
  public void beforeWriting(Collection<TableName> sources) throws SQLException {
    if (!queue.isEmpty()) {
      // A trigger may write to any other table.
      boolean triggers =
          sources.stream()
              .filter(sourceByTarget::containsValue)
              .anyMatch(source -> !tables.writer(source).table().triggers().isEmpty());
      end(queue.giveWay(triggers ? tables.sources() : sources, false));
    }
  }

  /** Ends every build on these tables. */
  public void beforeAltering(Collection<TableName> sources) throws SQLException {
    end(queue.giveWay(sources, true));
  }

  /** See {@link espelho.commit.target.CommitTarget.SupportsIndexRebuilds#buildIndexes}. */
  public Map<TableName, Long> advance(Set<TableName> loaded, long nowMillis, long overdueMillis)
      throws SQLException {
    for (DroppedIndex index : toAdopt) {
      store.adopt(first, index);
    }
    toAdopt.clear();
    Map<TableName, Long> conflicts = queue.afterCommit(loaded, nowMillis, overdueMillis);
    // One session is left for the other tables' loads and publications.
    int spared = loaded.size() < sourceByTarget.size() ? 1 : 0;
    while (queue.hasWork() && (building.isEmpty() || extra.available() > spared)) {
      PostgresSession session = extra.lend().orElse(null);
      if (session == null) {
        buildHereIfNecessary();
        break;
      }
      refusedSinceMillis = null;
      start(session);
    }
    List<EspelhoException> failures = queue.finalFailures();
    if (!failures.isEmpty()) {
      throw new EspelhoException(
          failures.get(0).isTransient()
              ? EspelhoException.Kind.MISCONFIGURED
              : failures.get(0).kind(),
          failures.stream().map(EspelhoException::getMessage).collect(Collectors.joining("\n")));
    }
    return conflicts;
  }

  /**
   * Cancels the builds: before version 14, a server never notices that a build's client is gone.
   */
  @Override
  public void close() {
    closed = true;
    List<PostgresSession> sessions = List.copyOf(building);
    CompletableFuture.allOf(
            sessions.stream()
                .map(
                    session ->
                        CompletableFuture.runAsync(
                            () -> cancel(session), IndexRebuilder::inBackground))
                .toArray(CompletableFuture<?>[]::new))
        .completeOnTimeout(null, CANCEL_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .join();
    sessions.forEach(PostgresSession::abort);
  }

  private void start(PostgresSession session) throws SQLException {
    Optional<BuildQueue.Attempt> attempt = Optional.empty();
    try {
      attempt = queue.take(session.backendPid());
    } finally {
      if (attempt.isEmpty()) {
        extra.giveBack(session);
      }
    }
    attempt.ifPresent(
        taken -> {
          building.add(session);
          inBackground(() -> work(session, taken));
        });
  }

  /** Goes from one build to the next without waiting for a commit. */
  private void work(PostgresSession session, BuildQueue.Attempt firstAttempt) {
    try (session) {
      Optional<BuildQueue.Attempt> attempt = Optional.of(firstAttempt);
      while (attempt.isPresent() && !closed && run(session, attempt.get())) {
        attempt = queue.take(firstAttempt.backend);
      }
    } finally {
      extra.endLoan();
      building.remove(session);
      if (!closed) {
        onBuildsEnded.run();
      }
    }
  }

  /** Returns whether the session can be used again. */
  private boolean run(PostgresSession session, BuildQueue.Attempt attempt) {
    EspelhoException failure;
    try {
      failure =
          new IndexBuild(session, store, attempt.concurrently).run(attempt.index()).orElse(null);
    } catch (RuntimeException e) {
      failure =
          IndexBuild.failure(attempt.index(), EspelhoException.Kind.MISCONFIGURED, e.toString());
    }
    boolean cancelled = !queue.end(attempt, failure);
    if (failure != null && !cancelled && !closed) {
      boolean passing = failure.kind() != EspelhoException.Kind.MISCONFIGURED;
      LOG.warn(
          "{}{}",
          passing ? "The job stops if time or later changes do not mend this: " : "",
          failure.getMessage());
    }
    return !cancelled && (failure == null || !failure.isTransient());
  }

  private void buildHereIfNecessary() throws SQLException {
    if (!building.isEmpty()) {
      return;
    }
    if (refusedSinceMillis == null) {
      refusedSinceMillis = millis();
    }
    if (extra.isEmpty() || millis() - refusedSinceMillis > CONNECTION_PATIENCE.toMillis()) {
      int backend = first.backendPid();
      building.add(first);
      try {
        for (var next = queue.take(backend); next.isPresent(); next = queue.take(backend)) {
          if (!run(first, next.get())) {
            throw new EspelhoException(
                EspelhoException.Kind.TRANSIENT,
                "The build of the index %s was cut short.".formatted(next.get().index()));
          }
        }
      } finally {
        building.remove(first);
      }
    }
  }

  private void end(List<BuildQueue.Attempt> attempts) throws SQLException {
    for (BuildQueue.Attempt attempt : attempts) {
      LOG.info(
          "The build of the index {} gives way to a commit, and begins again.", attempt.index());
      SiblingSessions.terminate(first, attempt.backend);
    }
  }

  private static void cancel(PostgresSession session) {
    try {
      session.connection().unwrap(PGConnection.class).cancelQuery();
    } catch (SQLException e) {
      LOG.debug("A build could not be cancelled: SQLSTATE {}.", e.getSQLState());
    }
  }

  private static void inBackground(Runnable work) {
    DaemonThreads.named("espelho-postgres-index").newThread(work).start();
  }

  private static long millis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }
}
