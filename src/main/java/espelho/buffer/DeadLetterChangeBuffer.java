package espelho.buffer;

import espelho.deadletter.DeadLetter;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Takes the refused records out of a table's changes. Only here is their order among those changes
 * still known, so here it is settled what the rest of the checkpoint overtakes.
 */
final class DeadLetterChangeBuffer implements ChangeBuffer {

  private static final class Held {
    private final SourcePosition position;
    private DeadLetter letter;

    Held(SourcePosition position, DeadLetter letter) {
      this.position = position;
      this.letter = letter;
    }
  }

  private final TableName table;
  private final ChangeBuffer rows;
  private final int limit;
  private final BatchGrouper output;
  private final List<Held> letters = new ArrayList<>();
  private final Map<RowKey, List<Held>> byKey = new HashMap<>();
  private int open;

  DeadLetterChangeBuffer(TableName table, ChangeBuffer rows, int limit, BatchGrouper output) {
    this.table = table;
    this.rows = rows;
    this.limit = limit;
    this.output = output;
  }

  @Override
  public void add(Change change) {
    if (change.shape().equals(DeadLetter.SHAPE)) {
      hold(change);
      return;
    }
    rows.add(change);
    List<Held> earlier = byKey.isEmpty() ? null : byKey.get(change.key());
    if (earlier != null) {
      overtake(
          earlier,
          change.op(),
          change.shape().fields().stream().map(RowShape.Field::name).toList());
    }
  }

  @Override
  public void clear(SourcePosition origin) {
    rows.clear(origin);
    byKey.values().forEach(earlier -> overtake(earlier, Op.DELETE, List.of()));
  }

  @Override
  public SkippedCounts finish() {
    SkippedCounts skipped = rows.finish();
    letters.forEach(held -> output.add(held.letter.asChange(table, RowKey.NONE, held.position)));
    output.flush();
    return skipped;
  }

  private void hold(Change change) {
    DeadLetter letter =
        DeadLetter.read(change.tuple(), 0).placed(change.op(), rows.reserve(change));
    // Stopping before the checkpoint completes lets the next run read these records afresh.
    if (++open > limit) {
      throw letter.overLimit(limit);
    }
    Held held = new Held(change.position(), letter);
    letters.add(held);
    // In a history no event takes another's place.
    if (letter.stamp().isEmpty()) {
      byKey.computeIfAbsent(change.key(), key -> new ArrayList<>()).add(held);
    }
  }

  private void overtake(List<Held> earlier, Op op, List<String> columns) {
    int before = earlier.size();
    earlier.forEach(held -> held.letter = held.letter.after(op, columns));
    earlier.removeIf(held -> held.letter.standing() == DeadLetter.Standing.OVERTAKEN);
    open -= before - earlier.size();
  }
}
