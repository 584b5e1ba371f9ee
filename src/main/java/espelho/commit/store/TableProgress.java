package espelho.commit.store;

import static java.util.Objects.requireNonNull;

import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WriteCounts;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the marker knows of one table. The counts run from the start of its load.
 *
 * @param carried null unless the table had its rows before this generation began
 * @param baseline null for a topic, and in a marker of release 0.1.0
 */
public record TableProgress(
    TableName target,
    String loadSuffix,
    Stage stage,
    @Nullable Carried carried,
    LoadState load,
    WriteCounts written,
    SkippedCounts leftOut,
    @Nullable TableBaseline baseline,
    List<BlockedRows> blocked) {

  /** Where the table's rows go. */
  public enum Stage {
    /** Nowhere yet: it is still to be emptied, or its staging table made. */
    UNTOUCHED,
    ASIDE,
    /**
     * The staged rows have caught up; they may or may not have been published. Rows still go aside.
     */
    PUBLISHING,
    LIVE
  }

  /**
   * How far earlier generations took a table.
   *
   * @param attempted its changes up to here may be in the target
   */
  public record Carried(LogPositions applied, LogPositions attempted) {
    public static final Carried NOTHING = new Carried(LogPositions.NONE, LogPositions.NONE);
  }

  public long ignoredRows() {
    return written.ignored() + leftOut.ignoredRows();
  }

  public long blockedRows() {
    return blocked.stream().mapToLong(rows -> rows.batch().rows()).sum();
  }

  public @Nullable TableIdentity identity() {
    return baseline == null ? null : baseline.identity();
  }

  /** Whether it is the job's to fill, and the job has yet to note which physical table it is. */
  public boolean lacksIdentity() {
    return stage == Stage.LIVE && baseline != null && baseline.identity() == null;
  }

  public TableProgress identifiedAs(@Nullable TableIdentity identity) {
    return identity != null && lacksIdentity() ? with(requireNonNull(baseline).in(identity)) : this;
  }

  public boolean isVerifiedBy(
      TableBaseline.Verification verification, @Nullable TableIdentity now) {
    return baseline != null && baseline.isVerifiedBy(verification, now);
  }

  public TableProgress unverified() {
    return baseline == null ? this : with(baseline.unverified());
  }

  /** Where there is no baseline yet, what is found now becomes it. */
  public TableProgress resumedUnder(
      @Nullable LoadSettings settings,
      List<TargetColumn> columns,
      @Nullable TableIdentity now,
      TableBaseline.@Nullable Verification verification) {

    if (settings == null) {
      return this;
    }
    TableBaseline before =
        baseline == null || stage == Stage.UNTOUCHED ? TableBaseline.of(settings) : baseline;
    return with(before.next(settings, columns, stage == Stage.LIVE ? now : null, verification));
  }

  /** The next generation reads the source anew, so this table will be behind for a while. */
  public TableProgress carriedPast(CommitProgress progress) {
    Carried before = carried != null ? carried : Carried.NOTHING;
    Carried next =
        new Carried(
            before.applied.max(progress.applied().positions()),
            before.attempted.max(progress.attempted().positions()));
    return new TableProgress(
        target,
        loadSuffix,
        stage,
        next,
        new LoadState(TablePhase.CATCHING_UP, null, 0),
        written,
        leftOut,
        baseline,
        blocked);
  }

  public TableProgress at(Stage next) {
    return new TableProgress(
        target, loadSuffix, next, carried, load, written, leftOut, baseline, blocked);
  }

  TableProgress withCounts(WriteCounts nextWritten, SkippedCounts nextLeftOut) {
    return new TableProgress(
        target, loadSuffix, stage, carried, load, nextWritten, nextLeftOut, baseline, blocked);
  }

  TableProgress afterWriting(WriteCounts more, List<BlockedRows> stillBlocked) {
    return new TableProgress(
        target,
        loadSuffix,
        stage,
        carried,
        load,
        written.plus(more),
        leftOut,
        baseline,
        stillBlocked);
  }

  /**
   * The table once a commit is in the target.
   *
   * @param reported the load state at the end of the commit
   * @param end the source positions at the end of the commit
   * @param wholeBackfill a backfill both began and ended within the commit
   */
  public TableProgress afterCommit(
      LoadState reported, LogPositions end, boolean wholeBackfill, SkippedCounts skipped) {
    // A carried table has no load, and a staged one is not done merely because changes have begun.
    if (reported.phase() == TablePhase.LOADING
        ? carried != null
        : reported.phase() == TablePhase.STREAMING && stage == Stage.ASIDE) {
      reported = reported.in(TablePhase.CATCHING_UP);
    }
    LoadState next = load.advancedTo(reported).after(end);
    Stage nextStage =
        stage == Stage.ASIDE && next.phase() == TablePhase.STREAMING ? Stage.PUBLISHING : stage;
    boolean backfilled = (load.backfilling() && !next.backfilling()) || wholeBackfill;
    return new TableProgress(
        target,
        loadSuffix,
        nextStage,
        carried,
        next,
        written,
        leftOut.plus(skipped),
        baseline != null && backfilled ? baseline.backfilled() : baseline,
        blocked);
  }

  private TableProgress with(TableBaseline next) {
    return new TableProgress(
        target, loadSuffix, stage, carried, load, written, leftOut, next, blocked);
  }
}
