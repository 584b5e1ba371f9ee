package espelho.commit;

import espelho.commit.store.BlockedRows;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.IntRows;
import espelho.model.ModelTable;
import espelho.model.Op;
import espelho.model.SourcePosition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * A second unique index on the model table: on {@code b}, where that is at least {@link #FIRST}.
 */
final class SimulatedUniqueIndex {
  static final int FIRST = 1_000_000;

  /** So few that they keep moving between rows. */
  private static final int VALUES = 6;

  private SimulatedUniqueIndex() {}

  /** A value that no row of the source holds, if there is one. */
  static Optional<Integer> freeValue(ModelTable source, Random random) {
    List<Integer> free =
        IntStream.range(FIRST, FIRST + VALUES)
            .boxed()
            .filter(
                value ->
                    source.rows().values().stream().noneMatch(row -> row.get("b").equals(value)))
            .toList();
    return free.isEmpty() ? Optional.empty() : Optional.of(free.get(random.nextInt(free.size())));
  }

  /** The table as it will be once its blocked rows are in. */
  static ModelTable withBlockedRows(ModelTable table, List<BlockedRows> blocked) {
    ModelTable wanted = table.copy();
    wanted.apply(blocked.stream().map(BlockedRows::batch).toList());
    return wanted;
  }

  /** Brings the table as near to the wanted rows as the index allows; returns the blocked rows. */
  static List<BlockedRows> store(ModelTable table, ModelTable wanted, BlockedRowWaitPolicy wait) {
    Map<Integer, Long> since = new HashMap<>();
    wait.rows().values().stream()
        .flatMap(List::stream)
        .forEach(
            rows -> since.put(IntRows.rows(rows.batch()).get(0).get("id"), rows.sinceMillis()));
    Map<Integer, Map<String, Integer>> next = new TreeMap<>(wanted.rows());
    List<BlockedRows> blocked = new ArrayList<>();
    for (Optional<Integer> id = conflicting(table, next);
        id.isPresent();
        id = conflicting(table, next)) {
      long sinceMillis = since.getOrDefault(id.get(), wait.nowMillis());
      if (sinceMillis <= wait.overdueMillis()) {
        throw new EspelhoException(EspelhoException.Kind.BAD_RECORD, "A row is still blocked.");
      }
      Map<String, Integer> values = new TreeMap<>(next.remove(id.get()));
      values.remove("id");
      Change row = IntRows.change(Op.UPDATE, id.get(), values, SourcePosition.SNAPSHOT);
      blocked.add(
          new BlockedRows(
              new Batch(
                  IntRows.TABLE,
                  Batch.Kind.UPSERT,
                  row.shape(),
                  row.tuple(),
                  List.of(row.position())),
              sinceMillis));
      next.compute(id.get(), (key, none) -> table.rows().get(key));
    }
    table.rows().clear();
    table.rows().putAll(next);
    return blocked;
  }

  /** A row that would newly take a value which another row has. */
  private static Optional<Integer> conflicting(
      ModelTable table, Map<Integer, Map<String, Integer>> next) {
    return next.keySet().stream()
        .filter(
            id -> {
              Integer value = next.get(id).get("b");
              return value >= FIRST
                  && !value.equals(table.rows().getOrDefault(id, Map.of()).get("b"))
                  && next.values().stream().filter(row -> row.get("b").equals(value)).count() > 1;
            })
        .findFirst();
  }
}
