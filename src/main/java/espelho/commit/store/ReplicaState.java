package espelho.commit.store;

import static java.util.Objects.requireNonNull;

import espelho.model.CatchUpLane;
import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/**
 * What the target holds under one suffix, as the marker stores it.
 *
 * @param generation increases when a single table is to be loaded, or the target has lost commits.
 *     Each generation starts without Flink state, and loaded tables resume from the positions here
 * @param progress the commits of this generation
 * @param server the server's position after the last write
 * @param tables by source name
 * @param revision the commit record's revision after the last write, or {@link #UNRECORDED}
 */
public record ReplicaState(
    String suffix,
    int generation,
    String lineage,
    RestorePointLocations restorePoints,
    Map<String, String> sourceIdentity,
    CommitProgress progress,
    TargetWalPosition server,
    Map<TableName, MarkerTableEntry> tables,
    CommitStats stats,
    long revision) {

  /** The revision of a replica whose target keeps no commit record. */
  public static final long UNRECORDED = 0;

  private static final int REVISION_BITS_PER_EPOCH = 32;

  /**
   * Statistics of the last commit, for monitoring.
   *
   * @param lagMillis from the source's commit to the target's, or -1 if unknown
   * @param openDeadLetters while there are any, the replica differs from its source
   * @param missingIndexes the indexes that were dropped for a load and are not back yet, by their
   *     tables' names in the target. The target has the definitions
   */
  public record CommitStats(
      long committedAtMillis,
      long lagMillis,
      boolean sourceStalled,
      long openDeadLetters,
      Map<TableName, List<String>> missingIndexes) {
    public static final CommitStats UNKNOWN = new CommitStats(0, -1, false, 0, Map.of());

    public CommitStats {
      missingIndexes = Collections.unmodifiableMap(new TreeMap<>(missingIndexes));
    }

    public CommitStats withSourceStalled(boolean stalled) {
      return new CommitStats(
          committedAtMillis, lagMillis, stalled, openDeadLetters, missingIndexes);
    }

    public CommitStats withOpenDeadLetters(long open) {
      return new CommitStats(committedAtMillis, lagMillis, sourceStalled, open, missingIndexes);
    }

    public CommitStats withMissingIndexes(Map<TableName, List<String>> missing) {
      return new CommitStats(committedAtMillis, lagMillis, sourceStalled, openDeadLetters, missing);
    }
  }

  public ReplicaState {
    tables = Collections.unmodifiableMap(new TreeMap<>(tables));
  }

  /**
   * The source positions, of both lanes, up to which this generation's commits are in the target.
   */
  public LogPositions applied() {
    return progress.applied().positions();
  }

  /** Whether this generation has attempted a commit, and so can resume only from Flink state. */
  public boolean hasCommits() {
    return !progress.attempted().equals(CommitPosition.START);
  }

  /**
   * Whether the live tables hold everything that they can of what the source had at these
   * positions, and have their indexes.
   */
  public boolean hasReached(LogPositions goal) {
    return !progress.applied().equals(CommitPosition.START)
        && appliedToAll().covers(goal)
        && blockedRows() == displacedRows()
        && stats.missingIndexes.isEmpty()
        && tablesAt(MarkerTableEntry.Stage.LIVE).size() == tables.size()
        && tables.values().stream().allMatch(table -> table.load().isCompleteAt(applied()));
  }

  /** Whether the table has its rows, and waits for indexes that were dropped for its load. */
  public boolean isIndexing(MarkerTableEntry table) {
    return table.hasRows() && stats.missingIndexes.containsKey(table.target());
  }

  /** Counts the rows blocked by a unique index. The target lacks them despite its position. */
  public long blockedRows() {
    return tables.values().stream().mapToLong(MarkerTableEntry::blockedRows).sum();
  }

  /** Counts those of them that no further reading of what the source now has will bring in. */
  public long displacedRows() {
    return tables.values().stream().mapToLong(MarkerTableEntry::displacedRows).sum();
  }

  public Map<TableName, List<BlockedRows>> blocked() {
    Map<TableName, List<BlockedRows>> blocked = new TreeMap<>();
    tables.forEach((source, table) -> blocked.put(source, table.blocked()));
    blocked.values().removeIf(List::isEmpty);
    return blocked;
  }

  public Set<TableName> tablesAt(MarkerTableEntry.Stage... stages) {
    return tables.keySet().stream()
        .filter(source -> List.of(stages).contains(requireNonNull(tables.get(source)).stage()))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /**
   * The positions applied to one table, in this generation or an earlier one. A message without a
   * table may have been refused by either lane, so it counts as applied once both have passed it.
   */
  public LogPositions appliedTo(TableName source) {
    MarkerTableEntry table = tables.get(source);
    return table == null ? appliedToAll() : table.positionsAt(applied());
  }

  /** The positions that this generation has applied to every table, whatever its lane. */
  public LogPositions appliedToAll() {
    return CatchUpLane.resolve(applied(), Set.of())
        .min(CatchUpLane.resolve(applied(), catchUpTopics()));
  }

  /** The topics that some table reads through the {@link CatchUpLane}. */
  public Set<String> catchUpTopics() {
    return tables.values().stream()
        .flatMap(table -> table.topics().catchingUp().stream())
        .collect(Collectors.toSet());
  }

  /**
   * The tables as the commit record stores them. A resume point is left out too: it changes with
   * every commit of a load, and may hold a value of an excluded column.
   */
  public Map<TableName, MarkerTableEntry> tablesWithoutCounts() {
    return withEachTable(
            (source, table) ->
                table.withCounts(WriteCounts.NOTHING, SkippedCounts.NOTHING).withResumePoint(""))
        .tables();
  }

  /** The replica under a new job, which has yet to store its commit record. */
  public ReplicaState takenOverBy(
      RestorePointLocations nextRestorePoints,
      Map<String, String> nextSourceIdentity,
      TargetWalPosition now) {
    return copy(nextRestorePoints, now, stats, UNRECORDED)
        .copy(generation, nextSourceIdentity, progress, tables);
  }

  public ReplicaState withSourceIdentity(Map<String, String> next) {
    return copy(generation, next, progress, tables);
  }

  public ReplicaState withGeneration(
      int next, CommitProgress nextProgress, Map<TableName, MarkerTableEntry> nextTables) {
    return copy(next, sourceIdentity, nextProgress, nextTables);
  }

  /**
   * Whether the last write stored a commit record. If so the target must have one, even for a run
   * that will keep none: a restore may have removed the record's schema along with commits.
   */
  public boolean isRecorded() {
    return revision != UNRECORDED;
  }

  /** The high bits of a revision are its writer's epoch, so no revision is used twice. */
  public long nextRevision(long epoch) {
    return Math.max(revision, epoch << REVISION_BITS_PER_EPOCH) + 1;
  }

  public ReplicaState withRevision(long next) {
    return copy(restorePoints, server, stats, next);
  }

  /** Takes the position and the tables from the record, and keeps what only the marker has. */
  public ReplicaState asRecorded(CommitRecord record) {
    return copy(record.generation(), record.sourceIdentity(), record.progress(), record.tables())
        .withRevision(record.revision())
        .withEachTable(
            (source, table) -> {
              MarkerTableEntry counted = tables.get(source);
              return counted == null
                  ? table
                  : table
                      .withCounts(counted.written(), counted.skipped())
                      .withResumePoint(counted.load().resumePoint());
            });
  }

  /** Adds a write's counts, and replaces the blocked rows. */
  public ReplicaState afterWrite(
      Map<TableName, WriteCounts> written, Map<TableName, List<BlockedRows>> blocked) {
    return withEachTable(
        (source, table) ->
            table.afterWrite(
                written.getOrDefault(source, WriteCounts.NOTHING),
                blocked.getOrDefault(source, List.of())));
  }

  public ReplicaState with(RestorePointLocations next) {
    return copy(next, server, stats, revision);
  }

  public ReplicaState with(CommitProgress next) {
    return withGeneration(generation, next, tables);
  }

  public ReplicaState with(TargetWalPosition next) {
    return copy(restorePoints, next, stats, revision);
  }

  public ReplicaState with(CommitStats next) {
    return copy(restorePoints, server, next, revision);
  }

  public ReplicaState withEachTable(
      BiFunction<TableName, MarkerTableEntry, MarkerTableEntry> change) {
    Map<TableName, MarkerTableEntry> changed = new TreeMap<>(tables);
    changed.replaceAll(change);
    return withGeneration(generation, progress, changed);
  }

  public ReplicaState withStage(Collection<TableName> sources, MarkerTableEntry.Stage stage) {
    return withEachTable(
        (source, table) -> sources.contains(source) ? table.withStage(stage) : table);
  }

  private ReplicaState copy(
      int generation,
      Map<String, String> identity,
      CommitProgress progress,
      Map<TableName, MarkerTableEntry> tables) {
    return new ReplicaState(
        suffix,
        generation,
        lineage,
        restorePoints,
        identity,
        progress,
        server,
        tables,
        stats,
        revision);
  }

  private ReplicaState copy(
      RestorePointLocations restorePoints,
      TargetWalPosition server,
      CommitStats stats,
      long revision) {
    return new ReplicaState(
        suffix,
        generation,
        lineage,
        restorePoints,
        sourceIdentity,
        progress,
        server,
        tables,
        stats,
        revision);
  }
}
