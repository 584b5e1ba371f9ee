package espelho.commit.store;

import static java.util.Objects.requireNonNull;

import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/**
 * The marker's account of the target under one suffix.
 *
 * @param generation rises whenever some table is to be loaded alone. Each generation starts without
 *     Flink state, and the other tables carry on from the positions noted here
 * @param frontier this generation's
 * @param server where the server stood after the last write
 * @param tables by source name
 * @param revision that of the commit record after the last write, or {@link #UNRECORDED}
 */
public record ReplicaState(
    String suffix,
    int generation,
    String lineage,
    SnapshotLocations job,
    Map<String, String> sourceIdentity,
    CommitProgress frontier,
    ServerPosition server,
    Map<TableName, TableProgress> tables,
    Pace pace,
    long revision) {

  /** The revision of a replica whose target keeps no commit record. */
  public static final long UNRECORDED = 0;

  private static final int REVISION_BITS_PER_EPOCH = 32;

  /**
   * How the last commit went, for those who watch.
   *
   * @param lagMillis from the source's commit to the target's, or -1 if the source did not say
   * @param openDeadLetters while there are any, the replica differs from its source
   */
  public record Pace(
      long committedAtMillis, long lagMillis, boolean sourceStalled, long openDeadLetters) {
    public static final Pace UNKNOWN = new Pace(0, -1, false, 0);

    public Pace withSourceStalled(boolean stalled) {
      return new Pace(committedAtMillis, lagMillis, stalled, openDeadLetters);
    }

    public Pace withOpenDeadLetters(long open) {
      return new Pace(committedAtMillis, lagMillis, sourceStalled, open);
    }
  }

  public ReplicaState {
    tables = Collections.unmodifiableMap(new TreeMap<>(tables));
  }

  /** How far this generation is known to have taken the target. */
  public LogPositions applied() {
    return frontier.applied().positions();
  }

  /** Whether this generation has written anything, and so can go on only from its own state. */
  public boolean hasCommits() {
    return !frontier.attempted().equals(CommitPosition.START);
  }

  /** Whether the live tables hold all that the source had at these positions. */
  public boolean hasReached(LogPositions goal) {
    return !frontier.applied().equals(CommitPosition.START)
        && applied().covers(goal)
        && blockedRows() == 0
        && tablesAt(TableProgress.Stage.LIVE).size() == tables.size()
        && tables.values().stream().allMatch(table -> table.load().isWholeAt(applied()));
  }

  /** How many rows wait for a unique value. The target lacks them, whatever its position says. */
  public long blockedRows() {
    return tables.values().stream().mapToLong(TableProgress::blockedRows).sum();
  }

  public Map<TableName, List<BlockedRows>> blocked() {
    Map<TableName, List<BlockedRows>> blocked = new TreeMap<>();
    tables.forEach(
        (source, table) -> {
          if (!table.blocked().isEmpty()) {
            blocked.put(source, table.blocked());
          }
        });
    return blocked;
  }

  public Set<TableName> tablesAt(TableProgress.Stage... stages) {
    return tables.keySet().stream()
        .filter(source -> List.of(stages).contains(requireNonNull(tables.get(source)).stage()))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** How far one table has come, in this generation or an earlier one. */
  public LogPositions appliedTo(TableName source) {
    TableProgress table = tables.get(source);
    TableProgress.Carried carried = table == null ? null : table.carried();
    return carried == null ? applied() : applied().max(carried.applied());
  }

  /** The tables as the commit record stores them. */
  public Map<TableName, TableProgress> tablesWithoutCounts() {
    return withEachTable(
            (source, table) -> table.withCounts(WriteCounts.NOTHING, SkippedCounts.NOTHING))
        .tables();
  }

  /** The replica under a new job, which has yet to store its commit record. */
  public ReplicaState takenOverBy(
      SnapshotLocations nextJob, Map<String, String> nextSourceIdentity, ServerPosition now) {
    return new ReplicaState(
        suffix,
        generation,
        lineage,
        nextJob,
        nextSourceIdentity,
        frontier,
        now,
        tables,
        pace,
        UNRECORDED);
  }

  public ReplicaState inGeneration(
      int next, CommitProgress itsFrontier, Map<TableName, TableProgress> itsTables) {
    return new ReplicaState(
        suffix, next, lineage, job, sourceIdentity, itsFrontier, server, itsTables, pace, revision);
  }

  /**
   * Whether the last write stored a commit record. If so the target must show one, even to a run
   * that will keep none: a restore may have taken the record's schema away with the commits.
   */
  public boolean isRecorded() {
    return revision != UNRECORDED;
  }

  /** A revision begins with its writer's epoch, so that none is ever given twice. */
  public long nextRevision(long epoch) {
    return Math.max(revision, epoch << REVISION_BITS_PER_EPOCH) + 1;
  }

  public ReplicaState atRevision(long next) {
    return new ReplicaState(
        suffix, generation, lineage, job, sourceIdentity, frontier, server, tables, pace, next);
  }

  /**
   * With the position and the tables that the record has, and the counts that only the marker has.
   */
  public ReplicaState asRecorded(CommitRecord record) {
    return new ReplicaState(
            suffix,
            record.generation(),
            lineage,
            job,
            record.sourceIdentity(),
            record.frontier(),
            server,
            record.tables(),
            pace,
            record.revision())
        .withEachTable(
            (source, table) -> {
              TableProgress counted = tables.get(source);
              return counted == null
                  ? table
                  : table.withCounts(counted.written(), counted.leftOut());
            });
  }

  /** Adds a write's counts, and replaces the blocked rows. */
  public ReplicaState afterWrite(
      Map<TableName, WriteCounts> written, Map<TableName, List<BlockedRows>> blocked) {
    return withEachTable(
        (source, table) ->
            table.afterWriting(
                written.getOrDefault(source, WriteCounts.NOTHING),
                blocked.getOrDefault(source, List.of())));
  }

  public ReplicaState with(SnapshotLocations next) {
    return new ReplicaState(
        suffix,
        generation,
        lineage,
        next,
        sourceIdentity,
        frontier,
        server,
        tables,
        pace,
        revision);
  }

  public ReplicaState with(CommitProgress next) {
    return inGeneration(generation, next, tables);
  }

  public ReplicaState with(ServerPosition next) {
    return new ReplicaState(
        suffix, generation, lineage, job, sourceIdentity, frontier, next, tables, pace, revision);
  }

  public ReplicaState with(Pace next) {
    return new ReplicaState(
        suffix, generation, lineage, job, sourceIdentity, frontier, server, tables, next, revision);
  }

  public ReplicaState withEachTable(BiFunction<TableName, TableProgress, TableProgress> change) {
    Map<TableName, TableProgress> changed = new TreeMap<>(tables);
    changed.replaceAll(change);
    return inGeneration(generation, frontier, changed);
  }
}
