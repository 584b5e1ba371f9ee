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

/** Gathers what arrives between two barriers. */
public final class CommittableBuilder {

  private final Set<TableName> empties = new TreeSet<>();
  private final List<List<Batch>> steps = new ArrayList<>();
  private final Map<TableName, Integer> flushes = new HashMap<>();
  private final Map<TableName, LoadState> loadStates = new TreeMap<>();
  private final Set<TableName> backfilled = new TreeSet<>();
  private final Map<TableName, SkippedCounts> tallies = new TreeMap<>();
  private final Map<TableName, Set<SourceEvent.NewColumn>> wanted = new TreeMap<>();
  private LogPositions reached = LogPositions.NONE;
  private long oldestSourceMillis;

  public void empty(TableName table) {
    empties.add(table);
  }

  public void add(Batch batch) {
    int step = flushes.getOrDefault(batch.table(), 0);
    while (steps.size() <= step) {
      steps.add(new ArrayList<>());
    }
    if (batch.kind() == Batch.Kind.CLEAR) {
      // It is applied first within its step. Earlier steps stay: soft_delete keeps what they wrote.
      steps.get(step).removeIf(earlier -> earlier.table().equals(batch.table()));
    }
    steps.get(step).add(batch);
  }

  /**
   * The table's folder has emitted all that it held. More can follow in the same commit, because
   * Flink may skip an aborted checkpoint's barrier here and not upstream; a key may then have a
   * second image, which must be applied after the first.
   */
  public void flushed(TableName table) {
    flushes.merge(table, 1, Integer::sum);
  }

  public void report(TableName table, LoadState state) {
    LoadState before = loadStates.put(table, state);
    if (before != null && before.backfilling() && !state.backfilling()) {
      backfilled.add(table);
    }
  }

  public void count(TableName table, SkippedCounts skipped) {
    tallies.merge(table, skipped, SkippedCounts::plus);
    if (skipped.droppedFields() > 0) {
      wanted.putIfAbsent(table, new LinkedHashSet<>());
    }
  }

  public void want(SourceEvent.NewColumn column) {
    wanted.computeIfAbsent(column.table(), table -> new LinkedHashSet<>()).add(column);
  }

  /** The tables for which some field had no column, with the columns that are to be added. */
  public Map<TableName, Set<SourceEvent.NewColumn>> tablesLackingColumns() {
    return wanted;
  }

  /** Notes how far the source has been read, and when it committed the oldest change, if known. */
  public void reach(LogPositions positions, long sourceMillis) {
    reached = reached.max(positions);
    if (sourceMillis > 0 && (oldestSourceMillis == 0 || sourceMillis < oldestSourceMillis)) {
      oldestSourceMillis = sourceMillis;
    }
  }

  /** The commit that follows {@code previous}, unless nothing at all has happened since. */
  Optional<Committable> seal(CommitPosition previous) {
    if (empties.isEmpty()
        && steps.isEmpty()
        && loadStates.isEmpty()
        && previous.positions().covers(reached)) {
      return Optional.empty();
    }
    CommitPosition end =
        new CommitPosition(UUID.randomUUID().toString(), previous.positions().max(reached));
    return Optional.of(
        new Committable(end, empties, steps, loadStates, backfilled, tallies, oldestSourceMillis));
  }
}
