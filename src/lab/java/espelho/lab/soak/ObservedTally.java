package espelho.lab.soak;

import java.util.List;
import java.util.Optional;

/**
 * The newest generation of the {@link TallyTable} that the auditor has seen in the target. Detects
 * a refresh that shows in part, that loses or adds a duplicate, or that goes back.
 */
final class ObservedTally {
  private volatile long newest = TallyTable.STALE;
  private volatile int refreshes;

  /** Takes all rows in the order of their steps. Returns a description of the violation, if any. */
  Optional<String> observe(List<TallyTable.Row> rows) {
    if (rows.isEmpty()) {
      return Optional.of(TallyTable.NAME + " is empty");
    }
    long generation = rows.get(rows.size() - 1).step();
    if (generation < newest) {
      return Optional.of(
          "%s went back from generation %d to %d".formatted(TallyTable.NAME, newest, generation));
    } else if (generation > newest) {
      newest = generation;
      refreshes++;
    }
    return generation == TallyTable.STALE || rows.equals(TallyTable.rows(generation))
        ? Optional.empty()
        : Optional.of(
            "%s's %d rows are not the %d of generation %d"
                .formatted(
                    TallyTable.NAME, rows.size(), TallyTable.rows(generation).size(), generation));
  }

  long newest() {
    return newest;
  }

  int refreshes() {
    return refreshes;
  }

  /** For a target that was replaced by a copy, which began after this generation was seen. */
  void rewindTo(long generation) {
    newest = generation;
  }
}
