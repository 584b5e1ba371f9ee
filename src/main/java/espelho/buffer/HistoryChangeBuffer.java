package espelho.buffer;

import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.LogPosition;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.time.Clock;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** The buffer for history mode: each event becomes a row, which its position makes idempotent. */
final class HistoryChangeBuffer implements ChangeBuffer {
  private static final String TRUNCATE = "t";

  private final TableName table;
  private final HistoryPositionAssigner positions;
  private final ModeColumnPrefix prefix;
  private final BatchGrouper loads;
  private final BatchGrouper events;
  private final Set<RowKey> loadedKeys = new HashSet<>();
  private SkippedCounts skipped = SkippedCounts.NOTHING;

  HistoryChangeBuffer(
      TableName table,
      int batchRows,
      Map<String, String> logIds,
      Clock clock,
      Consumer<Batch> output) {
    this.table = table;
    positions = new HistoryPositionAssigner(logIds);
    prefix = new ModeColumnPrefix(TableMode.HISTORY, clock);
    loads = new BatchGrouper(table, Batch.Kind.LOAD, batchRows, output);
    events = new BatchGrouper(table, Batch.Kind.APPEND, batchRows, output);
  }

  @Override
  public void add(Change change) {
    skipped = skipped.plusSkippedIn(change);
    Change row = prefix.event(change, positions.next(change));
    // Only snapshot rows go in LOAD batches. Those are written in parallel, where two topics could
    // both take the next log number.
    if (change.position() instanceof LogPosition) {
      events.add(row);
    } else if (loadedKeys.add(change.key())) {
      loads.add(row);
    } else {
      skipped = skipped.plus(SkippedCounts.ONE_IGNORED);
    }
  }

  @Override
  public String reserveHistoryPosition(Change rejected) {
    return positions.next(rejected);
  }

  @Override
  public void truncate(SourcePosition position) {
    Batch empty = Batch.clear(table, position);
    Change nothing =
        new Change(table, Op.DELETE, RowKey.NONE, empty.shape(), empty.tuples(), position, 0, 0, 0);
    events.add(prefix.event(nothing, TRUNCATE, positions.next(nothing)));
  }

  @Override
  public SkippedCounts finish() {
    loads.flush();
    events.flush();
    return skipped;
  }
}
