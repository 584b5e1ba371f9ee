package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.LsnArithmetic;
import espelho.connector.sqlserver.SecondaryLag;
import espelho.connector.sqlserver.SourceCommit;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SwitchHistory;
import espelho.model.Lsn;
import espelho.model.SourceEvent;
import espelho.model.SourceEvent.ChunkLoaded;
import espelho.model.SourceEvent.Progress;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.io.IOException;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Polls the change tables from a position, and returns whole transactions.
 *
 * <p>An LSN range is emitted only if the catalog is the same after reading it as before. Cleanup
 * raises an instance's start before it deletes rows, and capture records a DDL statement before any
 * later change, so neither can corrupt a range unnoticed.
 */
final class ChangeStreamReader implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeStreamReader.class);
  private static final int MAX_COMMITS = 8_192;

  private final ReaderSettings settings;
  private final SqlServerSession session;
  private final SqlServerCatalog catalogReader;
  private final CaptureJobMonitor capture;
  private final SecondaryLag lag;
  private final RowEncoderCache encoders;
  private final SchemaDriftCheck drift;
  private final RestrictionCheck restrictions;
  private final NewColumnTracker newColumns;
  private final Counter splitTransactions;
  private final RateLimiter recheck;

  private StreamPosition position;
  private boolean announced;
  private CaptureJobMonitor.@Nullable CatchUpPoint endOfLoad;
  private CaptureCatalog catalog = CaptureCatalog.EMPTY;
  private Optional<Lsn> switchesCheckedAt = Optional.empty();
  private boolean stalled;
  private ZoneOffset serverOffset = ZoneOffset.UTC;
  private int commitsPerRange = 256;
  private @Nullable LsnRangeChanges range;

  /** Valid until the catalog changes, or the stream reaches the start of an instance or a table. */
  private @Nullable ChangeTableReader changeTables;

  private List<Lsn> startsAhead = List.of();

  ChangeStreamReader(
      ReaderSettings settings,
      SqlServerSession session,
      SqlServerSession backfillSession,
      RowEncoderCache encoders,
      StreamPosition start,
      Counter splitTransactions,
      Counter drifts) {
    this.settings = settings;
    this.session = session;
    this.encoders = encoders;
    this.splitTransactions = splitTransactions;
    position = start;
    catalogReader = new SqlServerCatalog(session, settings.tables());
    capture = new CaptureJobMonitor(session);
    lag = new SecondaryLag(capture);
    drift = new SchemaDriftCheck(settings.sourceIdentity(), drifts);
    restrictions = new RestrictionCheck(session);
    newColumns = new NewColumnTracker(settings, backfillSession, capture, encoders);
    recheck = new RateLimiter(settings.healthInterval());
  }

  /**
   * Measured on the stream's own connection, since another may lead to a replica in better health.
   * Logs the reason when a stall begins.
   */
  SourceEvent.Health health() throws SQLException {
    if (lag.isWaiting()) {
      return new SourceEvent.Health(true, -1);
    }
    SourceEvent.Health health = capture.health(position.lsn());
    if (health.stalled() && !stalled) {
      LOG.warn("{}", capture.explainStall());
    }
    stalled = health.stalled();
    return new SourceEvent.Health(stalled, health.retentionHeadroomMillis(), drift.warnings());
  }

  /** The next event groups; empty if there is nothing new. */
  List<AtomicEventGroup> poll() throws SQLException, IOException {
    List<AtomicEventGroup> groups = newColumns.withNotices(changes());
    boolean mayBackfill = announced && range == null && !lag.isWaiting();
    AtomicEventGroup rows = mayBackfill ? newColumns.backfillAt(position) : null;
    if (rows != null) {
      groups.add(rows);
      position = Objects.requireNonNullElse(rows.reached(), position);
    }
    return groups;
  }

  private List<AtomicEventGroup> changes() throws SQLException, IOException {
    while (range == null) {
      try {
        if (lag.waitsFor(position.lsn())) {
          return List.of();
        }
        if (recheck.tryAcquire()) {
          refreshCatalog();
          serverOffset = capture.now().getOffset();
          restrictions.require();
        }
        List<SourceCommit> commits = nextCommits();
        if (!announced) {
          return emitStartPosition();
        } else if (commits.isEmpty()) {
          return List.of();
        }
        read(commits);
      } catch (SQLException e) {
        if (!SqlServerErrors.isMissingName(e)) {
          throw e;
        }
        // A column, a change table or the cdc schema was dropped. The new catalog shows what to do.
        catalogReader.invalidate();
        if (!refreshCatalog()) {
          throw e;
        }
      }
    }
    List<AtomicEventGroup> groups = range.next(position);
    StreamPosition reached = groups.get(groups.size() - 1).reached();
    if (reached != null) {
      position = reached;
      closeRange();
    }
    return groups;
  }

  @Override
  public void close() throws IOException {
    closeRange();
    newColumns.releaseFiles();
  }

  private void closeRange() throws IOException {
    if (range != null) {
      range.close();
      range = null;
    }
  }

  /** Reads the catalog again, and returns whether it has changed. */
  private boolean refreshCatalog() throws SQLException, IOException {
    CaptureCatalog now = catalogReader.readCaptured();
    if (!catalogReader.lastSchemaChange().equals(switchesCheckedAt)) {
      RetentionCheck.requireNoSwitch(settings, now, position, SwitchHistory.read(session));
      switchesCheckedAt = catalogReader.lastSchemaChange();
    }
    if (now.equals(catalog) && !now.tables().isEmpty()) {
      return false;
    }
    RetentionCheck.require(settings, now, position);
    catalog = now;
    changeTables = null;
    reportDrift();
    return true;
  }

  /** Reports schema drift at once, without waiting for the next change. */
  private void reportDrift() throws IOException {
    if (position.loadFinished()) {
      changeTablesFrom(LsnArithmetic.next(position.lsn()));
    }
  }

  private List<SourceCommit> nextCommits() throws SQLException, IOException {
    Lsn lsn = position.lsn();
    List<SourceCommit> commits = capture.commitsFrom(lsn, commitsPerRange + 1);
    if (!position.isConfirmedBy(commits)) {
      refreshCatalog();
      // Cleanup may have removed exactly the commits that were already read.
      if (catalog.starts().anyMatch(start -> !start.isAfter(lsn))) {
        throw RetentionCheck.lostPosition(RetentionCheck.restored(lsn));
      }
    }
    return commits.stream()
        .filter(commit -> commit.lsn().isAfter(lsn))
        .limit(commitsPerRange)
        .toList();
  }

  /**
   * Emits the stream's start position. After a load it also emits the LSN from which the snapshot
   * is consistent, which is known only once capture has caught up with the end of the load.
   */
  private List<AtomicEventGroup> emitStartPosition() throws SQLException, IOException {
    List<SourceEvent> events = new ArrayList<>();
    if (!position.loadFinished()) {
      endOfLoad = endOfLoad == null ? capture.catchUpPoint() : endOfLoad;
      Optional<Lsn> consistentAt = endOfLoad.coveringLsn();
      if (consistentAt.isEmpty()) {
        return List.of();
      }
      for (TableBinding binding : settings.bindings()) {
        TableName table = binding.source();
        long rows =
            catalog.table(table).map(it -> CapturedTable.estimatedRows(binding, it)).orElse(0L);
        events.add(new ChunkLoaded(table, null, null, consistentAt.get(), rows));
      }
      refreshCatalog();
      position = position.finishLoad(settings, catalog);
      RetentionCheck.require(settings, catalog, position);
      reportDrift();
      restrictions.require();
    }
    announced = true;
    events.add(new Progress(position.lsn()));
    return List.of(new AtomicEventGroup(events, position));
  }

  /** Reads the commits into {@link #range}, which stays null if the read must be retried. */
  private void read(List<SourceCommit> candidates) throws SQLException, IOException {
    ChangeTableReader tables = changeTablesFrom(candidates.get(0).lsn());
    List<SourceCommit> commits =
        candidates.stream().takeWhile(commit -> !reachesNextStart(commit.lsn())).toList();
    LsnRangeChanges next = new LsnRangeChanges(commits, serverOffset, settings);
    boolean keep = false;
    try {
      if (!tables.read(position.lsn(), next)) {
        commitsPerRange = Math.max(1, commits.size() / 8);
        return;
      }
      if (!refreshCatalog()) {
        restrictions.requireValues();
        keep = true;
      }
    } finally {
      if (!keep) {
        next.close();
      }
    }
    if (keep) {
      accept(next, commits.size() == commitsPerRange);
    }
  }

  private void accept(LsnRangeChanges next, boolean full) {
    range = next;
    if (full && next.hasRoomForTwiceAsMany()) {
      commitsPerRange = Math.min(MAX_COMMITS, commitsPerRange * 2);
    }
    if (next.isSplit()) {
      splitTransactions.inc();
      LOG.warn(
          "The source transaction at {} is larger than max_transaction_mb, so it is applied in"
              + " pieces, and readers of the replica may see it half done. Raise that setting to"
              + " keep such transactions whole.",
          next.last().lsn());
    }
  }

  private ChangeTableReader changeTablesFrom(Lsn first) throws IOException {
    if (changeTables == null || reachesNextStart(first)) {
      List<CapturedTable> capturedTables = new ArrayList<>();
      for (TableBinding binding : settings.bindings()) {
        if (first.isAfter(
            position.joinsAfter().getOrDefault(binding.source(), LsnArithmetic.LOWEST))) {
          capturedTables.add(
              RetentionCheck.capturedTable(settings, binding, catalog, it -> it.holdsFrom(first)));
        }
      }
      capturedTables.forEach(captured -> drift.observe(captured, catalog));
      position = newColumns.update(capturedTables, position);
      Stream<Lsn> joins = position.joinsAfter().values().stream().map(LsnArithmetic::next);
      startsAhead = Stream.concat(catalog.starts(), joins).filter(it -> it.isAfter(first)).toList();
      restrictions.watch(capturedTables);
      changeTables = new ChangeTableReader(session, capturedTables, encoders);
    }
    return changeTables;
  }

  private boolean reachesNextStart(Lsn lsn) {
    return startsAhead.stream().anyMatch(start -> !start.isAfter(lsn));
  }
}
