package espelho.commit;

import espelho.commit.store.CommitPosition;
import espelho.commit.store.LoadState;
import espelho.model.Batch;
import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;

/** Collects what the committer receives between two checkpoint barriers. */
public final class CommittableBuilder {

  private final Set<TableName> tablesToEmpty = new TreeSet<>();
  private final List<List<Batch>> steps = new ArrayList<>();
  private final Map<TableName, Integer> stepByTable = new HashMap<>();
  private final Map<TableName, LoadState> loadStates = new TreeMap<>();
  private final Set<TableName> backfilled = new TreeSet<>();
  private final Map<TableName, SkippedCounts> skippedByTable = new TreeMap<>();
  private final Map<TableName, Set<SourceEvent.NewColumn>> wantedColumns = new TreeMap<>();
  private LogPositions reached = LogPositions.NONE;
  private long oldestSourceMillis;

  public void emptyTable(TableName table) {
    tablesToEmpty.add(table);
  }

  public void add(Batch batch) {
    int step = stepByTable.getOrDefault(batch.table(), 0);
    while (steps.size() <= step) {
      steps.add(new ArrayList<>());
    }
    if (batch.kind() == Batch.Kind.CLEAR) {
      // CLEAR runs first within its step, so it must drop the step's earlier batches. Earlier steps
      // stay, because soft_delete keeps the rows that they wrote.
      steps.get(step).removeIf(earlier -> earlier.table().equals(batch.table()));
    }
    steps.get(step).add(batch);
  }

  /**
   * Ends the table's current step: its change buffer has emitted everything. More may follow for
   * the same committable, because Flink can skip an aborted checkpoint's barrier here but not
   * upstream. A key may then get a second image, which must be applied after the first.
   */
  public void endStep(TableName table) {
    stepByTable.merge(table, 1, Integer::sum);
  }

  public void setLoadState(TableName table, LoadState state) {
    LoadState before = loadStates.put(table, state);
    if (before != null && before.backfilling() && !state.backfilling()) {
      backfilled.add(table);
    }
  }

  public void addSkipped(TableName table, SkippedCounts skipped) {
    skippedByTable.merge(table, skipped, SkippedCounts::plus);
    if (skipped.droppedFields() > 0) {
      wantedColumns.putIfAbsent(table, new LinkedHashSet<>());
    }
  }

  public void requestColumn(SourceEvent.NewColumn column) {
    wantedColumns.computeIfAbsent(column.table(), table -> new LinkedHashSet<>()).add(column);
  }

  /** The tables with a source field that has no column, each with the columns to add. */
  public Map<TableName, Set<SourceEvent.NewColumn>> tablesLackingColumns() {
    return wantedColumns;
  }

  /** Records how far the source has been read; {@code sourceMillis} is 0 if unknown. */
  public void advanceTo(LogPositions positions, long sourceMillis) {
    reached = reached.max(positions);
    if (sourceMillis > 0 && (oldestSourceMillis == 0 || sourceMillis < oldestSourceMillis)) {
      oldestSourceMillis = sourceMillis;
    }
  }

  /** Builds the committable that follows {@code previous}; empty if nothing has happened since. */
  Optional<Committable> build(CommitPosition previous) {
    if (tablesToEmpty.isEmpty()
        && steps.isEmpty()
        && loadStates.isEmpty()
        && previous.positions().covers(reached)) {
      return Optional.empty();
    }
    CommitPosition end =
        new CommitPosition(UUID.randomUUID().toString(), previous.positions().max(reached));
    return Optional.of(
        new Committable(
            end, tablesToEmpty, steps, loadStates, backfilled, skippedByTable, oldestSourceMillis));
  }
}
