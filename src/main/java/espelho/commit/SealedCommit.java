package espelho.commit;

import espelho.fold.Tally;
import espelho.model.Batch;
import espelho.model.Letter;
import espelho.model.Position;
import espelho.model.Positions;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * All that one checkpoint covers, waiting in the committer's state until it is in the target.
 *
 * @param empties the tables to empty first, unless the marker says that they have been
 * @param steps in order, each with at most one change for a key; just one, unless a checkpoint
 *     before this one was aborted
 * @param backfilled the tables whose backfill both began and ended here, which no load state shows
 * @param oldestSourceMillis when the source committed the oldest of these changes, or 0
 */
public record SealedCommit(
    Mark end,
    Set<TableName> empties,
    List<List<Batch>> steps,
    Map<TableName, LoadState> loadStates,
    Set<TableName> backfilled,
    Map<TableName, Tally> tallies,
    long oldestSourceMillis) {

  Stream<Batch> batches() {
    return steps.stream().flatMap(List::stream);
  }

  public long bytes() {
    return batches().mapToLong(batch -> batch.tuples().length).sum();
  }

  boolean hasSnapshotRows() {
    return batches().anyMatch(batch -> batch.origins().contains(Position.SNAPSHOT));
  }

  /**
   * Without the rows that the target already has, and those of tables no longer mapped. A row
   * folded from changes on both sides of what is applied stays, and gives the right result.
   */
  SealedCommit remainder(Function<TableName, Positions> appliedTo, Set<TableName> mapped) {
    List<List<Batch>> left =
        steps.stream()
            .map(step -> remainder(step, appliedTo, mapped))
            .filter(step -> !step.isEmpty())
            .toList();
    return new SealedCommit(
        end, empties, left, loadStates, backfilled, tallies, oldestSourceMillis);
  }

  private static List<Batch> remainder(
      List<Batch> batches, Function<TableName, Positions> appliedTo, Set<TableName> mapped) {
    List<Batch> left = new ArrayList<>();
    for (Batch batch : batches) {
      if (!mapped.contains(batch.table()) && !batch.table().equals(Letter.NO_TABLE)) {
        continue;
      }
      Predicate<Position> isNew =
          Predicate.not(new Coverage(appliedTo.apply(batch.table()))::covers);
      Batch rest =
          batch.origins().stream().allMatch(isNew)
              ? batch
              : batch.select(row -> isNew.test(batch.origins().get(row)));
      if (rest.rows() > 0) {
        left.add(rest);
      }
    }
    return left;
  }
}
