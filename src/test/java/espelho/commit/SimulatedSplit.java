package espelho.commit;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.model.Batch;
import espelho.model.IntRows;
import espelho.model.ModelTable;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Splits a commit to the model table by the parity of its keys. */
final class SimulatedSplit {
  private SimulatedSplit() {}

  /** The odd keys. As on a real target, there is no split unless every part fits by itself. */
  static Optional<List<Batch>> earlierPart(
      ModelTable table, List<Batch> step, BlockedRowWaitPolicy wait) {
    List<Batch> own = step.stream().filter(batch -> batch.table().equals(IntRows.TABLE)).toList();
    boolean divisible =
        own.stream()
                .allMatch(
                    batch -> batch.kind() == Batch.Kind.DELETE || batch.kind() == Batch.Kind.UPSERT)
            && Stream.of(own, withParity(own, 0), withParity(own, 1))
                .allMatch(part -> fits(table, part, wait));
    return divisible ? Optional.of(withParity(own, 1)) : Optional.empty();
  }

  private static boolean fits(ModelTable table, List<Batch> batches, BlockedRowWaitPolicy wait) {
    ModelTable wanted = table.copy();
    wanted.apply(batches);
    return SimulatedUniqueIndex.store(table.copy(), wanted, wait).isEmpty();
  }

  private static List<Batch> withParity(List<Batch> batches, int parity) {
    return batches.stream()
        .map(batch -> batch.select(row -> IntRows.rows(batch).get(row).get("id") % 2 == parity))
        .toList();
  }
}
