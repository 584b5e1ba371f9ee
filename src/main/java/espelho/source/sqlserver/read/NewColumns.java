package espelho.source.sqlserver.read;

import espelho.model.SourceEvent;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.source.sqlserver.server.CaptureJob;
import espelho.source.sqlserver.server.PostgresTypes;
import espelho.source.sqlserver.server.SourceColumn;
import espelho.source.sqlserver.server.SourceTable;
import espelho.source.sqlserver.server.SqlSession;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The stream's part in {@code schema_changes: add_columns}: it asks for the columns that the target
 * lacks, and backfills those that it has, one table at a time.
 */
final class NewColumns {

  private static final Logger LOG = LoggerFactory.getLogger(NewColumns.class);

  private final Replication replication;
  private final SqlSession session;
  private final CaptureJob capture;
  private final Encoders encoders;
  private final Map<TableName, Feed> owed = new TreeMap<>();
  private final List<SourceEvent> notices = new ArrayList<>();
  private @Nullable Backfill backfill;

  NewColumns(Replication replication, SqlSession session, CaptureJob capture, Encoders encoders) {
    this.replication = replication;
    this.session = session;
    this.capture = capture;
    this.encoders = encoders;
  }

  /**
   * Takes note of the feeds that the stream reads from here on.
   *
   * @return the position, less the backfills of columns that are no longer kept up to date
   */
  StreamPosition follow(List<Feed> feeds, StreamPosition position) throws IOException {
    Set<Long> backfilled = new HashSet<>(position.backfilled());
    for (Feed feed : feeds) {
      TableName table = feed.binding().source();
      backfilled.removeIf(
          column ->
              column >> Integer.SIZE == feed.table().objectId()
                  && !idsOf(feed.table(), feed.written()).contains(column));
      boolean adds = feed.binding().rules().addsColumns();
      if (adds) {
        feed.unmatched()
            .forEach(
                column ->
                    notices.add(
                        new SourceEvent.NewColumn(table, column.name(), PostgresTypes.of(column))));
      }
      // History is a record of events, and a backfill is none.
      boolean isOwed =
          adds
              && feed.binding().mode() != TableMode.HISTORY
              && !backfilled.containsAll(incomplete(feed));
      notices.add(new SourceEvent.Backfilling(table, isOwed));
      owed.compute(table, (name, before) -> isOwed ? feed : null);
      if (backfill != null
          && backfill.table().equals(table)
          && !backfill.feed().written().equals(feed.written())) {
        abandon();
      }
    }
    return position.withBackfilled(backfilled);
  }

  /** Passes the stream's deliveries on, after any news that must not come later than they do. */
  List<Delivery> accompany(List<Delivery> streamed) throws IOException {
    List<Delivery> deliveries = new ArrayList<>();
    if (!notices.isEmpty()) {
      deliveries.add(new Delivery(List.copyOf(notices), null));
      notices.clear();
    }
    for (Delivery delivery : streamed) {
      if (backfill != null) {
        backfill.observe(delivery.events());
      }
      deliveries.add(delivery);
    }
    return deliveries;
  }

  /** A backfill's next rows, if any are due. Its last ones move the position. */
  Optional<Delivery> backfillAt(StreamPosition position) throws SQLException, IOException {
    if (owed.isEmpty()) {
      return Optional.empty();
    }
    Backfill running = backfill != null ? backfill : start(owed.values().iterator().next());
    List<SourceEvent> events = new ArrayList<>(running.rowsDueAt(position));
    if (!running.isDone()) {
      return events.isEmpty() ? Optional.empty() : Optional.of(new Delivery(events, null));
    }
    abandon();
    owed.remove(running.table());
    events.add(new SourceEvent.Backfilling(running.table(), false));
    Set<Long> backfilled = new HashSet<>(position.backfilled());
    backfilled.addAll(incomplete(running.feed()));
    return Optional.of(new Delivery(events, position.withBackfilled(backfilled)));
  }

  private Backfill start(Feed feed) throws SQLException {
    LOG.info("Reading {} again, to fill its new columns.", feed.binding().source());
    backfill = new Backfill(replication, feed, session, capture, encoders);
    return backfill;
  }

  void releaseFiles() throws IOException {
    if (backfill != null) {
      backfill.close();
    }
  }

  private void abandon() throws IOException {
    releaseFiles();
    backfill = null;
    session.disconnect();
  }

  private Set<Long> incomplete(Feed feed) {
    return idsOf(feed.table(), replication.baseline().incomplete(feed));
  }

  private static Set<Long> idsOf(SourceTable table, List<SourceColumn> columns) {
    return columns.stream()
        .map(column -> (long) table.objectId() << Integer.SIZE | column.id())
        .collect(Collectors.toSet());
  }
}
