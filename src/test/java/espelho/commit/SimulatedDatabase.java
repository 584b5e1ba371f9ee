package espelho.commit;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Change;
import espelho.model.IntRows;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.ModelTable;
import espelho.model.Op;
import espelho.model.SourceEvent;
import espelho.model.SourcePosition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A table read in chunks and then through its log. As in Flink CDC, a chunk shows the table as it
 * is when read, and the stream leaves out the changes that came before their chunk.
 */
final class SimulatedDatabase implements SimulatedSource<SimulatedDatabase.Cursor> {

  private static final int CHUNKS = 4;
  private static final int KEYS_PER_CHUNK = 3;

  /** How long the log was when each chunk was read, and how much of it has been streamed. */
  record Cursor(List<Integer> chunkReadAt, int streamed) {}

  private final Random random;
  private final List<List<Change>> transactions = new ArrayList<>();
  private final List<ModelTable> states = new ArrayList<>(List.of(new ModelTable()));
  private int lastValue;
  private int covered;
  private int loadEndedAt;
  private int shown = -1;

  SimulatedDatabase(Random random) {
    this.random = random;
    IntStream.range(0, 10).forEach(unused -> change());
  }

  @Override
  public boolean loadsInChunks() {
    return true;
  }

  @Override
  public Cursor start(LogPositions resuming) {
    return resuming == null
        ? new Cursor(List.of(), 0)
        : new Cursor(
            Collections.nCopies(CHUNKS, 0), (int) ((Lsn) resuming.byLog().get(Lsn.LOG)).low() - 1);
  }

  @Override
  public LogPositions end() {
    return LogPositions.of(List.of(new Lsn(0, transactions.size())));
  }

  @Override
  public void change() {
    ModelTable state = truth().copy();
    List<Change> transaction = new ArrayList<>();
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      int id = random.nextInt(CHUNKS * KEYS_PER_CHUNK);
      Lsn lsn = new Lsn(0, transactions.size() + 1);
      transaction.add(
          random.nextInt(3) == 0
              ? IntRows.change(Op.DELETE, id, Map.of(), lsn)
              : IntRows.change(
                  Op.UPDATE,
                  id,
                  Map.of(
                      "a",
                      ++lastValue,
                      "b",
                      SimulatedUniqueIndex.freeValue(state, random).orElse(++lastValue)),
                  lsn));
      state.apply(transaction.get(transaction.size() - 1));
    }
    transactions.add(transaction);
    states.add(state);
  }

  @Override
  public Cursor read(Cursor cursor, Consumer<SourceEvent> out) {
    int chunk = cursor.chunkReadAt.size();
    if (chunk < CHUNKS) {
      truth()
          .rows()
          .forEach(
              (id, row) -> {
                if (id / KEYS_PER_CHUNK == chunk) {
                  out.accept(
                      IntRows.change(
                          Op.READ,
                          id,
                          Map.of("a", row.get("a"), "b", row.get("b")),
                          SourcePosition.SNAPSHOT));
                }
              });
      loadEndedAt = transactions.size();
      List<Integer> readAt =
          Stream.concat(cursor.chunkReadAt.stream(), Stream.of(transactions.size())).toList();
      return new Cursor(readAt, readAt.get(0) - 1);
    }
    if (cursor.streamed == transactions.size()) {
      return cursor;
    }
    transactions.get(cursor.streamed).stream()
        .filter(
            change ->
                cursor.streamed
                    >= cursor.chunkReadAt.get(IntRows.row(change).get("id") / KEYS_PER_CHUNK))
        .forEach(out);
    out.accept(new SourceEvent.Progress(new Lsn(0, cursor.streamed + 1)));
    return new Cursor(cursor.chunkReadAt, cursor.streamed + 1);
  }

  @Override
  public void covered(Cursor cursor) {
    covered = Math.max(covered, cursor.streamed);
  }

  /** While it catches up, the target mixes chunks of different ages. From then on it may not. */
  @Override
  public void checkVisible(ModelTable target) {
    int from = Math.max(shown, loadEndedAt);
    int ahead = covered < from ? -1 : states.subList(from, covered + 1).indexOf(target);
    if (shown > loadEndedAt) {
      assertThat(ahead).as("a covered state, no older than the last one shown").isNotNegative();
    }
    shown = ahead < 0 ? shown : from + ahead;
  }

  @Override
  public ModelTable truth() {
    return states.get(transactions.size());
  }

  @Override
  public void forgetShown() {
    shown = -1;
  }
}
