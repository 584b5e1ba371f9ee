package espelho.commit.store;

import static java.util.Objects.requireNonNull;

import espelho.model.CatchUpLane;
import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WriteCounts;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One table's entry in the marker. The counts run from the start of its load.
 *
 * @param carried null unless the table had its rows before this generation began
 * @param baseline null for a topic, and in a marker of release 0.1.0
 */
public record MarkerTableEntry(
    TableName target,
    String loadSuffix,
    Stage stage,
    @Nullable CarriedPositions carried,
    LoadState load,
    WriteCounts written,
    SkippedCounts skipped,
    @Nullable LoadedTableBaseline baseline,
    List<BlockedRows> blocked,
    TableTopics topics) {

  /** How far the table is set up for writing. The names are stored. */
  public enum Stage {
    /** The table has not been emptied yet, nor has its staging table been created. */
    UNTOUCHED,
    /** Rows go to the staging table. */
    ASIDE,
    /**
     * Rows still go to the staging table, which has caught up and may already have been published.
     */
    PUBLISHING,
    /** Rows go to the live table. */
    LIVE
  }

  /** What earlier generations reached. Changes up to {@code attempted} may be in the target. */
  public record CarriedPositions(LogPositions applied, LogPositions attempted) {
    public static final CarriedPositions NOTHING =
        new CarriedPositions(LogPositions.NONE, LogPositions.NONE);
  }

  /** Whether its load's rows are all in the live table. It may have yet to catch up. */
  public boolean hasRows() {
    return stage == Stage.LIVE && load.isPastSnapshot();
  }

  public long ignoredRows() {
    return written.ignored() + skipped.ignoredRows();
  }

  public long displacedRows() {
    return blocked.stream()
        .filter(BlockedRows::isDisplaced)
        .mapToLong(rows -> rows.batch().rows())
        .sum();
  }

  public long blockedRows() {
    return blocked.stream().mapToLong(rows -> rows.batch().rows()).sum();
  }

  public @Nullable TableIdentity identity() {
    return baseline == null ? null : baseline.identity();
  }

  /** Whether the table is live, and its physical identity has yet to be recorded. */
  public boolean lacksIdentity() {
    return stage == Stage.LIVE && baseline != null && baseline.identity() == null;
  }

  public MarkerTableEntry withIdentityIfMissing(@Nullable TableIdentity identity) {
    return identity != null && lacksIdentity()
        ? with(requireNonNull(baseline).withIdentity(identity))
        : this;
  }

  /** Accepts the job's own rewrite of this table, unless another has gone unnoticed before it. */
  public MarkerTableEntry expectingRewrite(TableIdentity before, TableIdentity after) {
    TableIdentity known = identity();
    return known != null && known.isSameTable(before) && !known.wasRewrittenTo(before)
        ? with(
            requireNonNull(baseline)
                .withIdentity(
                    new TableIdentity(
                        before.database(), before.oid(), before.files(), after.files())))
        : this;
  }

  public boolean isVerifiedBy(
      LoadedTableBaseline.Verification verification, @Nullable TableIdentity now) {
    return baseline != null && baseline.isVerifiedBy(verification, now);
  }

  public MarkerTableEntry unverified() {
    return baseline == null ? this : with(baseline.unverified());
  }

  /** Updates the baseline for a new run. Without one, the current table and settings become it. */
  public MarkerTableEntry resumedUnder(
      @Nullable LoadSettings settings,
      List<TargetColumn> columns,
      @Nullable TableIdentity now,
      LoadedTableBaseline.@Nullable Verification verification) {

    if (settings == null) {
      return this;
    }
    LoadedTableBaseline before =
        baseline == null || stage == Stage.UNTOUCHED ? LoadedTableBaseline.of(settings) : baseline;
    return with(before.next(settings, columns, stage == Stage.LIVE ? now : null, verification));
  }

  /** The table in the next generation, which reads the source from its position. */
  public MarkerTableEntry carryOver(CommitProgress progress) {
    CarriedPositions before = carried != null ? carried : CarriedPositions.NOTHING;
    CarriedPositions next =
        new CarriedPositions(
            positionsAt(progress.applied().positions()),
            before.attempted.max(
                CatchUpLane.resolve(progress.attempted().positions(), topics.catchingUp())));
    // A streaming table without rows must not wait for a topic that is added for another table.
    boolean idle = load.phase() == TablePhase.STREAMING && topics.seen().isEmpty();
    // Where it streams, it counts as being in the main lane, even if the handover has not ended.
    Set<String> behind = new HashSet<>(topics.catchingUp());
    if (load.phase() == TablePhase.STREAMING) {
      behind.retainAll(topicsNotAwaited());
    }
    return copy(stage, next, load.carryOver(), baseline)
        .withCatchUpTopics(behind)
        .withSeenTopics(idle ? next.applied.topics() : Set.of());
  }

  /** How far the table is, in this generation or an earlier one, when the lanes are at these. */
  public LogPositions positionsAt(LogPositions lanes) {
    LogPositions own = CatchUpLane.resolve(lanes, topics.catchingUp());
    return carried == null ? own : own.max(carried.applied);
  }

  public MarkerTableEntry withSeenTopics(Set<String> more) {
    return with(topics.withSeen(more));
  }

  public MarkerTableEntry withCatchUpTopics(Set<String> behind) {
    return with(new TableTopics(topics.seen(), behind));
  }

  /**
   * The topics still being loaded that the table's phase does not wait for, because its messages
   * have all been in others. A staged load waits for all: publishing it early could delete rows.
   */
  public Set<String> topicsNotAwaited() {
    LogPositions end = load.streamsAt();
    if (end == null || stage == Stage.ASIDE || topics.seen().isEmpty()) {
      return Set.of();
    }
    Set<String> others = new HashSet<>(end.topics());
    others.removeAll(topics.seen());
    return others;
  }

  public MarkerTableEntry withStage(Stage next) {
    return copy(next, carried, load, baseline);
  }

  public MarkerTableEntry withResumePoint(String point) {
    return copy(stage, carried, load.withResumePoint(point), baseline);
  }

  MarkerTableEntry withCounts(WriteCounts nextWritten, SkippedCounts nextSkipped) {
    return withRows(nextWritten, nextSkipped, blocked);
  }

  MarkerTableEntry afterWrite(WriteCounts more, List<BlockedRows> stillBlocked) {
    return withRows(written.plus(more), skipped, stillBlocked);
  }

  /**
   * The table once a commit is in the target.
   *
   * @param reported the load state at the end of the commit
   * @param end the source positions that the target has reached with it
   * @param wholeBackfill a backfill both began and ended within the commit
   */
  public MarkerTableEntry afterCommit(
      LoadState reported, LogPositions end, boolean wholeBackfill, SkippedCounts moreSkipped) {
    LoadState next =
        reported.isReadingTopics()
            ? copy(stage, carried, reported, baseline).topicLoadAt(end, load.phase())
            : snapshotLoadAt(end, reported);
    Stage nextStage =
        stage == Stage.ASIDE && next.phase() == TablePhase.STREAMING ? Stage.PUBLISHING : stage;
    boolean backfilled = (load.backfilling() && !next.backfilling()) || wholeBackfill;
    LoadedTableBaseline nextBaseline =
        baseline != null && backfilled ? baseline.backfilled() : baseline;
    return copy(nextStage, carried, next, nextBaseline)
        .withCounts(written, skipped.plus(moreSkipped));
  }

  private LoadState snapshotLoadAt(LogPositions end, LoadState reported) {
    // A table carried over has no load to do unless it left one unfinished.
    boolean loaded =
        reported.phase() == TablePhase.LOADING && carried != null && !load.isReadingSnapshot();
    return load.advancedTo(loaded ? reported.withPhase(TablePhase.CATCHING_UP) : reported)
        .afterApplying(end);
  }

  /**
   * The load keeps its end until every topic has reached it, as any may yet hold the table's rows.
   */
  private LoadState topicLoadAt(LogPositions lanes, TablePhase before) {
    LogPositions loadEnd = requireNonNull(load.streamsAt());
    LogPositions own = positionsAt(lanes);
    // The catch-up lane passes the load's end as far behind the others as the load was long.
    LogPositions goal = loadEnd.max(lanes.inTopics(topics.catchingUp()).inTopics(loadEnd.topics()));
    // A table can be ahead of its lane, but gets no further until the lane has reread that far.
    LogPositions served =
        CatchUpLane.resolve(lanes, topics.catchingUp()).max(own.withoutTopics(topics.catchingUp()));
    if (served.covers(goal)) {
      return LoadState.STREAMING;
    }
    Set<String> awaited = new HashSet<>(loadEnd.topics());
    awaited.removeAll(topicsNotAwaited());
    if (served.covers(goal.inTopics(awaited))) {
      return load.withPhase(TablePhase.STREAMING);
    }
    boolean loads =
        before == TablePhase.LOADING || (before == TablePhase.WAITING && carried == null);
    return load.withPhase(
        loads && !own.covers(loadEnd.inTopics(awaited))
            ? TablePhase.LOADING
            : TablePhase.CATCHING_UP);
  }

  private MarkerTableEntry with(TableTopics next) {
    return new MarkerTableEntry(
        target, loadSuffix, stage, carried, load, written, skipped, baseline, blocked, next);
  }

  private MarkerTableEntry with(LoadedTableBaseline next) {
    return copy(stage, carried, load, next);
  }

  private MarkerTableEntry copy(
      Stage stage,
      @Nullable CarriedPositions carried,
      LoadState load,
      @Nullable LoadedTableBaseline baseline) {
    return new MarkerTableEntry(
        target, loadSuffix, stage, carried, load, written, skipped, baseline, blocked, topics);
  }

  private MarkerTableEntry withRows(
      WriteCounts written, SkippedCounts skipped, List<BlockedRows> blocked) {
    return new MarkerTableEntry(
        target, loadSuffix, stage, carried, load, written, skipped, baseline, blocked, topics);
  }
}
