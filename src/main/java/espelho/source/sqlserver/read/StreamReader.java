package espelho.source.sqlserver.read;

import espelho.model.Lsn;
import espelho.model.SourceEvent;
import espelho.model.SourceEvent.ChunkLoaded;
import espelho.model.SourceEvent.Progress;
import espelho.model.TableName;
import espelho.source.sqlserver.server.CaptureJob;
import espelho.source.sqlserver.server.Catalog;
import espelho.source.sqlserver.server.CatalogReader;
import espelho.source.sqlserver.server.Commit;
import espelho.source.sqlserver.server.Lsns;
import espelho.source.sqlserver.server.SourceTable;
import espelho.source.sqlserver.server.SqlErrors;
import espelho.source.sqlserver.server.SqlSession;
import java.io.IOException;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the change tables from a position, in whole transactions.
 *
 * <p>A window is handed on only if the catalogue, read after it, is the one that it was read under.
 * Cleanup raises an instance's start before it deletes, and capture records a DDL statement before
 * any change that follows it, so neither can spoil a window unseen.
 */
final class StreamReader implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StreamReader.class);
  private static final int MAX_COMMITS = 8_192;

  private final Replication replication;
  private final SqlSession session;
  private final CatalogReader catalogs;
  private final CaptureJob capture;
  private final Encoders encoders;
  private final Drift drift;
  private final NewColumns newColumns;
  private final Counter splitTransactions;
  private final Ticker recheck;

  private StreamPosition position;
  private boolean announced;
  private CaptureJob.@Nullable Fence endOfLoad;
  private Catalog catalog = new Catalog(Map.of());
  private ZoneOffset serverOffset = ZoneOffset.UTC;
  private int commitsAtOnce = 256;
  private @Nullable Window window;

  /**
   * Valid until the catalogue changes or the stream comes to where an instance or a table starts.
   */
  private @Nullable ChangeTables changeTables;

  private List<Lsn> startsAhead = List.of();

  StreamReader(
      Replication replication,
      SqlSession session,
      SqlSession backfillSession,
      Encoders encoders,
      StreamPosition start,
      Counter splitTransactions,
      Counter drifts) {
    this.replication = replication;
    this.session = session;
    this.encoders = encoders;
    this.splitTransactions = splitTransactions;
    position = start;
    catalogs = new CatalogReader(session, replication.tables());
    capture = new CaptureJob(session);
    drift = new Drift(replication.baseline(), drifts);
    newColumns = new NewColumns(replication, backfillSession, capture, encoders);
    recheck = new Ticker(replication.watchInterval());
  }

  Lsn lsn() {
    return position.lsn();
  }

  /** The next deliveries, or none if there is nothing to do for now. */
  List<Delivery> poll() throws SQLException, IOException {
    List<Delivery> deliveries = newColumns.accompany(changes());
    if (announced && window == null) {
      newColumns
          .backfillAt(position)
          .ifPresent(
              rows -> {
                deliveries.add(rows);
                position = Objects.requireNonNullElse(rows.reached(), position);
              });
    }
    return deliveries;
  }

  private List<Delivery> changes() throws SQLException, IOException {
    while (window == null) {
      try {
        if (recheck.isDue()) {
          refreshCatalog();
          serverOffset = capture.now().getOffset();
        }
        List<Commit> commits = nextCommits();
        if (!announced) {
          return announce();
        } else if (commits.isEmpty()) {
          return List.of();
        }
        read(commits);
      } catch (SQLException e) {
        // A change table or the whole cdc schema has gone. The catalogue tells what that means.
        if (e.getErrorCode() != SqlErrors.INVALID_OBJECT || !refreshCatalog()) {
          throw e;
        }
      }
    }
    List<Delivery> deliveries = window.next(position);
    StreamPosition reached = deliveries.get(deliveries.size() - 1).reached();
    if (reached != null) {
      position = reached;
      closeWindow();
    }
    return deliveries;
  }

  @Override
  public void close() throws IOException {
    closeWindow();
    newColumns.releaseFiles();
  }

  private void closeWindow() throws IOException {
    if (window != null) {
      window.close();
      window = null;
    }
  }

  /** Returns whether it has changed. */
  private boolean refreshCatalog() throws SQLException, IOException {
    Catalog now = catalogs.read();
    if (now.equals(catalog) && !now.tables().isEmpty()) {
      return false;
    }
    Continuity.require(replication, now, position);
    catalog = now;
    changeTables = null;
    reportDrift();
    return true;
  }

  /** Now, and not only when the next change comes. */
  private void reportDrift() throws IOException {
    if (position.loadClosed()) {
      changeTablesFrom(Lsns.next(position.lsn()));
    }
  }

  private List<Commit> nextCommits() throws SQLException, IOException {
    Lsn lsn = position.lsn();
    List<Commit> commits = capture.commitsFrom(lsn, commitsAtOnce + 1);
    if (!position.isConfirmedBy(commits)) {
      refreshCatalog();
      // Cleanup may have removed exactly the commits that were already read.
      if (catalog.starts().anyMatch(start -> !start.isAfter(lsn))) {
        throw Continuity.lost(Continuity.restored(lsn));
      }
    }
    return commits.stream()
        .filter(commit -> commit.lsn().isAfter(lsn))
        .limit(commitsAtOnce)
        .toList();
  }

  /**
   * Says where the stream starts. The first time, it also says from where on the snapshot is no
   * longer ahead of it, which is known only once capture has passed the end of the load.
   */
  private List<Delivery> announce() throws SQLException, IOException {
    List<SourceEvent> events = new ArrayList<>();
    if (!position.loadClosed()) {
      endOfLoad = endOfLoad == null ? capture.fence() : endOfLoad;
      Optional<Lsn> consistentAt = endOfLoad.passed();
      if (consistentAt.isEmpty()) {
        return List.of();
      }
      for (TableName table : replication.tables()) {
        long rows = catalog.table(table).map(SourceTable::estimatedRows).orElse(0L);
        events.add(new ChunkLoaded(table, null, null, consistentAt.get(), rows));
      }
      refreshCatalog();
      position = position.closeLoad(replication, catalog);
      Continuity.require(replication, catalog, position);
      reportDrift();
    }
    announced = true;
    events.add(new Progress(position.lsn()));
    return List.of(new Delivery(events, position));
  }

  /** Leaves no window if it must be tried again. */
  private void read(List<Commit> candidates) throws SQLException, IOException {
    ChangeTables tables = changeTablesFrom(candidates.get(0).lsn());
    List<Commit> commits =
        candidates.stream().takeWhile(commit -> !passesAStart(commit.lsn())).toList();
    Window next =
        new Window(
            commits,
            serverOffset,
            replication.settings().maxTransactionBytes(),
            replication.unnetted());
    boolean keep = false;
    try {
      if (!tables.read(position.lsn(), next)) {
        commitsAtOnce = Math.max(1, commits.size() / 8);
        return;
      }
      keep = !refreshCatalog();
    } finally {
      if (!keep) {
        next.close();
      }
    }
    if (keep) {
      accept(next, commits.size() == commitsAtOnce);
    }
  }

  private void accept(Window next, boolean full) {
    window = next;
    if (full && next.hasRoomForTwiceAsMany()) {
      commitsAtOnce = Math.min(MAX_COMMITS, commitsAtOnce * 2);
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

  private ChangeTables changeTablesFrom(Lsn first) throws IOException {
    if (changeTables == null || passesAStart(first)) {
      List<Feed> feeds =
          replication.bindings().stream()
              .filter(
                  binding ->
                      first.isAfter(position.ahead().getOrDefault(binding.source(), Lsns.LOWEST)))
              .map(
                  binding ->
                      Continuity.feed(replication, binding, catalog, it -> it.holdsFrom(first)))
              .toList();
      feeds.forEach(drift::observe);
      position = newColumns.follow(feeds, position);
      startsAhead =
          Stream.concat(catalog.starts(), position.ahead().values().stream().map(Lsns::next))
              .filter(start -> start.isAfter(first))
              .toList();
      changeTables = new ChangeTables(session, feeds, encoders);
    }
    return changeTables;
  }

  private boolean passesAStart(Lsn lsn) {
    return startsAhead.stream().anyMatch(start -> !start.isAfter(lsn));
  }
}
