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
 * Separates dead letters from a table's changes, which it passes to another buffer. Only here is
 * their order among those changes still known, so this class decides which dead letters the rest of
 * the checkpoint supersedes.
 */
final class DeadLetterChangeBuffer implements ChangeBuffer {

  private static final class Held {
    private final SourcePosition position;
    private DeadLetter deadLetter;

    Held(SourcePosition position, DeadLetter deadLetter) {
      this.position = position;
      this.deadLetter = deadLetter;
    }
  }

  private final TableName table;
  private final ChangeBuffer delegate;
  private final int limit;
  private final BatchGrouper output;
  private final List<Held> deadLetters = new ArrayList<>();
  private final Map<RowKey, List<Held>> byKey = new HashMap<>();
  private int open;

  DeadLetterChangeBuffer(TableName table, ChangeBuffer delegate, int limit, BatchGrouper output) {
    this.table = table;
    this.delegate = delegate;
    this.limit = limit;
    this.output = output;
  }

  @Override
  public void add(Change change) {
    if (DeadLetter.isIn(change)) {
      hold(change);
      return;
    }
    delegate.add(change);
    List<Held> earlier = byKey.isEmpty() ? null : byKey.get(change.key());
    if (earlier != null) {
      List<String> columns = change.shape().fields().stream().map(RowShape.Field::name).toList();
      supersede(earlier, change.op(), columns);
    }
  }

  @Override
  public void truncate(SourcePosition position) {
    delegate.truncate(position);
    byKey.values().forEach(earlier -> supersede(earlier, Op.DELETE, List.of()));
  }

  @Override
  public SkippedCounts finish() {
    SkippedCounts skipped = delegate.finish();
    deadLetters.forEach(
        held -> output.add(held.deadLetter.asChange(table, RowKey.NONE, held.position)));
    output.flush();
    return skipped;
  }

  private void hold(Change change) {
    DeadLetter deadLetter =
        DeadLetter.read(change.tuple(), 0)
            .withOpAndPosition(change.op(), delegate.reserveHistoryPosition(change));
    // Failing before the checkpoint completes lets the next run read these records again.
    if (++open > limit) {
      throw deadLetter.overLimitError(limit);
    }
    Held held = new Held(change.position(), deadLetter);
    deadLetters.add(held);
    // A dead letter with a history position is never superseded: history keeps every event.
    if (deadLetter.historyPosition().isEmpty()) {
      byKey.computeIfAbsent(change.key(), key -> new ArrayList<>()).add(held);
    }
  }

  private void supersede(List<Held> earlier, Op op, List<String> columns) {
    int before = earlier.size();
    earlier.forEach(held -> held.deadLetter = held.deadLetter.afterChange(op, columns));
    earlier.removeIf(held -> held.deadLetter.status() == DeadLetter.Status.OVERTAKEN);
    open -= before - earlier.size();
  }
}
