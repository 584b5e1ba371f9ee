package espelho.commit;

import static java.util.Objects.requireNonNull;

import espelho.fold.Tally;
import espelho.model.LoadPlan;
import espelho.model.Positions;
import espelho.model.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the marker knows of one table. The counts run from the start of its load.
 *
 * @param carried null unless the table had its rows before this generation began
 * @param baseline null for a topic, and in a marker of release 0.1.0
 */
public record TableRecord(
    TableName target,
    String loadSuffix,
    Stage stage,
    @Nullable Carried carried,
    LoadState load,
    Target.Written written,
    Tally leftOut,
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
  public record Carried(Positions applied, Positions attempted) {
    static final Carried NOTHING = new Carried(Positions.NONE, Positions.NONE);
  }

  /** A table without a baseline, and with no row blocked. */
  public TableRecord(
      TableName target,
      String loadSuffix,
      Stage stage,
      @Nullable Carried carried,
      LoadState load,
      Target.Written written,
      Tally leftOut) {
    this(target, loadSuffix, stage, carried, load, written, leftOut, null, List.of());
  }

  static TableRecord planned(TablePlan plan) {
    boolean skip = plan.load().method() == LoadPlan.Method.SKIP;
    return new TableRecord(
            plan.target(),
            plan.load().suffix(),
            skip ? Stage.LIVE : Stage.UNTOUCHED,
            skip ? Carried.NOTHING : null,
            LoadState.WAITING,
            Target.Written.NOTHING,
            Tally.NOTHING)
        .resumedUnder(plan, null, null);
  }

  public long ignoredRows() {
    return written.ignored() + leftOut.ignoredRows();
  }

  public long blockedRows() {
    return blocked.stream().mapToLong(rows -> rows.batch().rows()).sum();
  }

  @Nullable TableIdentity identity() {
    return baseline == null ? null : baseline.identity();
  }

  /** Whether it is the job's to fill, and the job has yet to note which physical table it is. */
  boolean lacksIdentity() {
    return stage == Stage.LIVE && baseline != null && baseline.identity() == null;
  }

  TableRecord identifiedAs(@Nullable TableIdentity identity) {
    return identity != null && lacksIdentity() ? with(requireNonNull(baseline).in(identity)) : this;
  }

  boolean isVerifiedBy(TableBaseline.Verification verification, @Nullable TableIdentity now) {
    return baseline != null && baseline.isVerifiedBy(verification, now);
  }

  TableRecord unverified() {
    return baseline == null ? this : with(baseline.unverified());
  }

  /** Where there is no baseline yet, what is found now becomes it. */
  TableRecord resumedUnder(
      TablePlan plan,
      @Nullable TableIdentity now,
      TableBaseline.@Nullable Verification verification) {
    TableSettings settings = plan.settings();
    if (settings == null) {
      return this;
    }
    TableBaseline before =
        baseline == null || stage == Stage.UNTOUCHED ? TableBaseline.of(settings) : baseline;
    return with(
        before.next(settings, plan.columns(), stage == Stage.LIVE ? now : null, verification));
  }

  /** The next generation reads the source anew, so this table will be behind for a while. */
  TableRecord carriedPast(Frontier frontier) {
    Carried before = carried != null ? carried : Carried.NOTHING;
    Carried next =
        new Carried(
            before.applied.max(frontier.applied().positions()),
            before.attempted.max(frontier.attempted().positions()));
    return new TableRecord(
        target,
        loadSuffix,
        stage,
        next,
        new LoadState(Phase.CATCHING_UP, null, 0),
        written,
        leftOut,
        baseline,
        blocked);
  }

  TableRecord at(Stage next) {
    return new TableRecord(
        target, loadSuffix, next, carried, load, written, leftOut, baseline, blocked);
  }

  TableRecord withCounts(Target.Written nextWritten, Tally nextLeftOut) {
    return new TableRecord(
        target, loadSuffix, stage, carried, load, nextWritten, nextLeftOut, baseline, blocked);
  }

  TableRecord afterWriting(Target.Written more, List<BlockedRows> stillBlocked) {
    return new TableRecord(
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

  TableRecord after(TableName source, SealedCommit commit) {
    LoadState reported = commit.loadStates().getOrDefault(source, load);
    // A carried table has no load, and a staged one is not done merely because changes have begun.
    if (reported.phase() == Phase.LOADING
        ? carried != null
        : reported.phase() == Phase.STREAMING && stage == Stage.ASIDE) {
      reported = reported.in(Phase.CATCHING_UP);
    }
    LoadState next = load.advancedTo(reported).after(commit.end().positions());
    Stage nextStage =
        stage == Stage.ASIDE && next.phase() == Phase.STREAMING ? Stage.PUBLISHING : stage;
    boolean backfilled =
        (load.backfilling() && !next.backfilling()) || commit.backfilled().contains(source);
    return new TableRecord(
        target,
        loadSuffix,
        nextStage,
        carried,
        next,
        written,
        leftOut.plus(commit.tallies().getOrDefault(source, Tally.NOTHING)),
        baseline != null && backfilled ? baseline.backfilled() : baseline,
        blocked);
  }

  private TableRecord with(TableBaseline next) {
    return new TableRecord(
        target, loadSuffix, stage, carried, load, written, leftOut, next, blocked);
  }
}
