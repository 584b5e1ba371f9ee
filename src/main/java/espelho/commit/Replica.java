package espelho.commit;

import static java.util.Objects.requireNonNull;

import espelho.model.Batch;
import espelho.model.LogPosition;
import espelho.model.Positions;
import espelho.model.TableName;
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
public record Replica(
    String suffix,
    int generation,
    String lineage,
    JobTrail job,
    Map<String, String> sourceIdentity,
    Frontier frontier,
    ServerPosition server,
    Map<TableName, TableRecord> tables,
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
    static final Pace UNKNOWN = new Pace(0, -1, false, 0);

    Pace withSourceStalled(boolean stalled) {
      return new Pace(committedAtMillis, lagMillis, stalled, openDeadLetters);
    }

    Pace withOpenDeadLetters(long open) {
      return new Pace(committedAtMillis, lagMillis, sourceStalled, open);
    }
  }

  public Replica {
    tables = Collections.unmodifiableMap(new TreeMap<>(tables));
  }

  /** A replica without a commit record. */
  public Replica(
      String suffix,
      int generation,
      String lineage,
      JobTrail job,
      Map<String, String> sourceIdentity,
      Frontier frontier,
      ServerPosition server,
      Map<TableName, TableRecord> tables,
      Pace pace) {
    this(
        suffix,
        generation,
        lineage,
        job,
        sourceIdentity,
        frontier,
        server,
        tables,
        pace,
        UNRECORDED);
  }

  static Replica starting(
      Submission submission, JobTrail job, String lineage, ServerPosition server) {
    return new Replica(
        submission.suffix(),
        0,
        lineage,
        job,
        submission.sourceIdentity(),
        Frontier.START,
        server,
        Generations.planned(submission.tables()),
        Pace.UNKNOWN);
  }

  /** How far this generation is known to have taken the target. */
  public Positions applied() {
    return frontier.applied().positions();
  }

  /** Whether this generation has written anything, and so can go on only from its own state. */
  public boolean hasCommits() {
    return !frontier.attempted().equals(Mark.START);
  }

  /** Whether the live tables hold all that the source had at these positions. */
  public boolean hasReached(Positions goal) {
    return !frontier.applied().equals(Mark.START)
        && applied().covers(goal)
        && blockedRows() == 0
        && tablesAt(TableRecord.Stage.LIVE).size() == tables.size()
        && tables.values().stream().allMatch(table -> table.load().isWholeAt(applied()));
  }

  /** How many rows wait for a unique value. The target lacks them, whatever its position says. */
  public long blockedRows() {
    return tables.values().stream().mapToLong(TableRecord::blockedRows).sum();
  }

  Map<TableName, List<BlockedRows>> blocked() {
    Map<TableName, List<BlockedRows>> blocked = new TreeMap<>();
    tables.forEach(
        (source, table) -> {
          if (!table.blocked().isEmpty()) {
            blocked.put(source, table.blocked());
          }
        });
    return blocked;
  }

  Set<TableName> tablesAt(TableRecord.Stage... stages) {
    return tables.keySet().stream()
        .filter(source -> List.of(stages).contains(requireNonNull(tables.get(source)).stage()))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** How far one table has come, in this generation or an earlier one. */
  Positions appliedTo(TableName source) {
    TableRecord table = tables.get(source);
    TableRecord.Carried carried = table == null ? null : table.carried();
    return carried == null ? applied() : applied().max(carried.applied());
  }

  /** Whether writing these commits and no later ones could undo part of one that is in doubt. */
  boolean mayBeAheadOf(List<SealedCommit> commits) {
    Positions reached = commits.get(commits.size() - 1).end().positions();
    return !applied().max(reached).covers(frontier.attempted().positions())
        || commits.stream()
            .flatMap(SealedCommit::batches)
            .anyMatch(batch -> mayBeAheadOf(batch, reached));
  }

  private boolean mayBeAheadOf(Batch batch, Positions reached) {
    TableRecord table = tables.get(batch.table());
    TableRecord.Carried carried = table == null ? null : table.carried();
    if (carried == null) {
      return false;
    }
    Positions known = appliedTo(batch.table()).max(reached);
    return carried.attempted().all().stream()
        .filter(doubtful -> !known.covers(doubtful))
        .anyMatch(
            doubtful ->
                batch.origins().stream()
                    .anyMatch(
                        origin ->
                            origin instanceof LogPosition logged
                                && logged.log().equals(doubtful.log())));
  }

  Replica takenOverBy(Submission submission, JobTrail nextJob, ServerPosition now) {
    return new Replica(
        suffix,
        generation,
        lineage,
        nextJob,
        submission.sourceIdentity(),
        frontier,
        now,
        tables,
        pace);
  }

  Replica inGeneration(int next, Frontier itsFrontier, Map<TableName, TableRecord> itsTables) {
    return new Replica(
        suffix, next, lineage, job, sourceIdentity, itsFrontier, server, itsTables, pace, revision);
  }

  /**
   * Whether the last write stored a commit record. If so the target must show one, even to a run
   * that will keep none: a restore may have taken the record's schema away with the commits.
   */
  boolean isRecorded() {
    return revision != UNRECORDED;
  }

  /** A revision begins with its writer's epoch, so that none is ever given twice. */
  long nextRevision(long epoch) {
    return Math.max(revision, epoch << REVISION_BITS_PER_EPOCH) + 1;
  }

  Replica atRevision(long next) {
    return new Replica(
        suffix, generation, lineage, job, sourceIdentity, frontier, server, tables, pace, next);
  }

  /**
   * With the position and the tables that the record has, and the counts that only the marker has.
   */
  Replica asRecorded(CommitRecord record) {
    return new Replica(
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
              TableRecord counted = tables.get(source);
              return counted == null
                  ? table
                  : table.withCounts(counted.written(), counted.leftOut());
            });
  }

  Replica after(Target.Outcome outcome) {
    return withEachTable(
        (source, table) ->
            table.afterWriting(
                outcome.written().getOrDefault(source, Target.Written.NOTHING),
                outcome.blocked().getOrDefault(source, List.of())));
  }

  Replica with(JobTrail next) {
    return new Replica(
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

  Replica with(Frontier next) {
    return inGeneration(generation, next, tables);
  }

  Replica with(ServerPosition next) {
    return new Replica(
        suffix, generation, lineage, job, sourceIdentity, frontier, next, tables, pace, revision);
  }

  Replica with(Pace next) {
    return new Replica(
        suffix, generation, lineage, job, sourceIdentity, frontier, server, tables, next, revision);
  }

  Replica withEachTable(BiFunction<TableName, TableRecord, TableRecord> change) {
    Map<TableName, TableRecord> changed = new TreeMap<>(tables);
    changed.replaceAll(change);
    return inGeneration(generation, frontier, changed);
  }
}
