package espelho.commit;

import static espelho.commit.BlockedRowOverdueRule.NONE_OVERDUE;
import static java.util.Objects.requireNonNull;

import espelho.commit.resume.MarkerRules;
import espelho.commit.resume.TableLoadRequest;
import espelho.commit.store.BlockedRows;
import espelho.commit.store.MarkerTableEntry.Stage;
import espelho.commit.store.ReplicaState;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsPrewrite;
import espelho.commit.target.CommitTarget.SupportsStagedLoads;
import espelho.commit.target.CommitTarget.SupportsTruncate;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.LoadPlan;
import espelho.model.LogPositions;
import espelho.model.TableName;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes committables to the target: empties tables, writes load rows, applies changes and
 * publishes staged loads. The marker records the attempt before the first write, and each part that
 * must not be repeated as soon as it is done.
 */
final class CommitWriter {
  private static final Logger LOG = LoggerFactory.getLogger(CommitWriter.class);

  /**
   * How often the commit record is updated when the position advances without any rows. A restored
   * target resumes from the record's position, which the source must still retain.
   */
  private static final Duration QUIET_RECORD_INTERVAL = Duration.ofHours(1);

  private final WriterLease lease;
  private final Map<TableName, TableLoadRequest> requests;
  private final BlockedRowOverdueRule deadline;
  private final long maxBlockedBytes;
  private final Clock clock;
  private long recordedAtMillis;
  private OptionalLong unpublishedSinceMillis = OptionalLong.empty();

  CommitWriter(
      WriterLease lease,
      Map<TableName, TableLoadRequest> requests,
      BlockedRowOverdueRule deadline,
      long maxBlockedBytes,
      Clock clock) {
    this.requests = requests;
    this.lease = lease;
    this.deadline = deadline;
    this.maxBlockedBytes = maxBlockedBytes;
    this.clock = clock;
    recordedAtMillis = clock.millis();
  }

  /** Writes one committable, or several that must become visible together. */
  void write(ReplicaState before, List<Committable> committables) {
    ReplicaState replica =
        before.with(before.progress().attempting(committables.get(committables.size() - 1).end()));
    Set<TableName> toEmpty = tablesToEmpty(replica, committables);
    List<List<Batch>> steps =
        committables.stream().flatMap(committable -> committable.steps().stream()).toList();
    UnaryOperator<ReplicaState> finish = written -> afterCommit(written, committables);
    boolean markerOnly =
        toEmpty.isEmpty() && steps.isEmpty() && !isRecordDue(replica, finish.apply(replica));
    if (markerOnly) {
      replica = finish.apply(replica);
    } else {
      lease.writeMarker(replica);
      if (!toEmpty.isEmpty()) {
        prepareForLoad(toEmpty);
      }
      boolean separateLoads =
          committables.size() == 1
              && steps.size() == 1
              && ofKind(Batch.Kind.CLEAR, steps.get(0)).isEmpty();
      replica =
          separateLoads ? loadThenApply(steps.get(0), finish) : apply(steps, NONE_OVERDUE, finish);
      recordedAtMillis = clock.millis();
    }
    Map<TableName, List<BlockedRows>> blocked = replica.blocked();
    if (steps.stream()
        .flatMap(List::stream)
        .anyMatch(batch -> batch.kind() == Batch.Kind.LOAD && blocked.containsKey(batch.table()))) {
      deadline.onLoadRowsWritten();
    }
    lease.writeMarker(replica.with(statsAfter(replica.stats(), committables)));
    if (markerOnly) {
      // No write has proved that the locks are still held. Without them a successor might never see
      // this marker, and Flink's state must not get ahead of the marker that the successor reads.
      lease.withLocks(CommitTarget::position);
    }
    if (unpublishedSinceMillis.isEmpty()) {
      publishStagedLoads(false);
    }
  }

  /** Starts on a committable of plain changes to live tables. See {@link SupportsPrewrite}. */
  void prewrite(ReplicaState replica, Committable committable) {
    Set<TableName> notLive = replica.tablesAt(Stage.ASIDE, Stage.PUBLISHING);
    if (!committable.steps().isEmpty()
        && replica.tablesAt(Stage.UNTOUCHED).isEmpty()
        && committable
            .batches()
            .noneMatch(
                batch ->
                    batch.kind() == Batch.Kind.LOAD
                        || batch.kind() == Batch.Kind.CLEAR
                        || notLive.contains(batch.table()))) {
      lease.prewrite(committable.steps(), blockedRowWait(NONE_OVERDUE));
    }
  }

  /** Retries or rejects overdue blocked rows, and publishes staged loads that have caught up. */
  void finishDeferredWork() {
    ReplicaState replica = current();
    OptionalLong oldestRow =
        replica.blocked().values().stream()
            .flatMap(List::stream)
            .filter(rows -> !rows.isDisplaced())
            .mapToLong(BlockedRows::sinceMillis)
            .min();
    long overdue =
        deadline.overdueCutoffMillis(
            LongStream.concat(oldestRow.stream(), unpublishedSinceMillis.stream()).min(),
            appliedToWaiting(replica));
    // A commit in doubt may have written newer images of these rows, and without a commit record
    // that cannot be ruled out.
    if (oldestRow.orElse(Long.MAX_VALUE) <= overdue && !replica.progress().isInDoubt()) {
      ReplicaState retried = apply(List.of(), overdue, UnaryOperator.identity());
      lease.writeMarker(
          retried.with(retried.stats().withOpenDeadLetters(lease.countOpenDeadLetters())));
    }
    publishStagedLoads(unpublishedSinceMillis.orElse(Long.MAX_VALUE) <= overdue);
  }

  /**
   * Drops the staging tables of published loads. They are kept until the marker records the
   * publication, so a crash can leave them behind.
   */
  void dropPublishedStagingTables() {
    Set<TableName> published = current().tablesAt(Stage.LIVE);
    published.removeIf(source -> !isStaged(source));
    if (!published.isEmpty()) {
      lease.runWithLocks(target -> staging(target).dropStagingTables(published));
    }
  }

  /**
   * Publishes the staged loads that have caught up. Staged rows may violate a unique index until
   * later changes arrive, so a rejection is fatal only once it is overdue.
   */
  private void publishStagedLoads(boolean overdue) {
    Map<TableName, LoadPlan> due = new TreeMap<>();
    current().tablesAt(Stage.PUBLISHING).forEach(source -> due.put(source, loadPlanOf(source)));
    if (due.isEmpty()) {
      return;
    }
    try {
      // An overdue load gets one last attempt, which must see every change so far.
      if (!overdue) {
        due.keySet()
            .retainAll(
                lease.unlessSealed(target -> staging(target).preparePublishing(Map.copyOf(due))));
      }
      if (due.isEmpty()) {
        return;
      }
      lease.writeMarker(
          lease.runThenRecord(
              target -> staging(target).publish(due),
              replica -> replica.withStage(due.keySet(), Stage.LIVE)));
    } catch (EspelhoException e) {
      if (overdue || e.kind() != EspelhoException.Kind.BAD_RECORD) {
        throw e;
      } else if (unpublishedSinceMillis.isEmpty()) {
        unpublishedSinceMillis = OptionalLong.of(clock.millis());
        LOG.warn(
            "A staged load waits for later changes, and fails if they do not mend this: {}",
            e.getMessage());
      }
      return;
    }
    unpublishedSinceMillis = OptionalLong.empty();
    dropPublishedStagingTables();
  }

  /**
   * Whether a commit without rows must still store the commit record. Catching up after a restore
   * needs each table's phase and a recent position; otherwise an idle job writes nothing.
   */
  private boolean isRecordDue(ReplicaState before, ReplicaState after) {
    return lease.canStoreRecord()
        && (before.applied().isEmpty() != after.applied().isEmpty()
            || clock.millis() - recordedAtMillis >= QUIET_RECORD_INTERVAL.toMillis()
            || !before.tablesWithoutCounts().equals(after.tablesWithoutCounts()));
  }

  /**
   * A conflict is resolved by its own table's changes, so another table's load does not delay it.
   */
  private static LogPositions appliedToWaiting(ReplicaState replica) {
    return Stream.concat(
            replica.blocked().keySet().stream(), replica.tablesAt(Stage.PUBLISHING).stream())
        .map(replica::appliedTo)
        .reduce(LogPositions::min)
        .orElse(LogPositions.NONE);
  }

  private static ReplicaState afterCommit(ReplicaState written, List<Committable> committables) {
    ReplicaState replica = written;
    for (Committable committable : committables) {
      replica = committable.advance(replica);
    }
    return replica.with(replica.progress().succeeded());
  }

  private static Set<TableName> tablesToEmpty(
      ReplicaState replica, List<Committable> committables) {
    Set<TableName> toEmpty = replica.tablesAt(Stage.UNTOUCHED);
    for (TableName source : toEmpty) {
      if (committables.stream().noneMatch(each -> each.tablesToEmpty().contains(source))) {
        throw new EspelhoException(
            EspelhoException.Kind.LOST_POSITION,
            "The job's state says that %s has been emptied, and state_dir says that it has not. To be sure of its rows, %s."
                .formatted(
                    requireNonNull(replica.tables().get(source)).target(), MarkerRules.START_OVER));
      }
    }
    return toEmpty;
  }

  private void prepareForLoad(Set<TableName> tables) {
    List<TableName> staged = tables.stream().filter(this::isStaged).toList();
    List<TableName> truncated = tables.stream().filter(source -> !staged.contains(source)).toList();
    lease.writeMarker(
        lease.runThenRecord(
            target -> {
              staged.forEach(source -> staging(target).createStagingTable(source));
              if (!truncated.isEmpty() && target instanceof SupportsTruncate database) {
                database.truncate(truncated);
              }
            },
            replica -> replica.withStage(staged, Stage.ASIDE).withStage(truncated, Stage.LIVE)));
  }

  private ReplicaState loadThenApply(List<Batch> batches, UnaryOperator<ReplicaState> finish) {
    List<Batch> loads =
        current().progress().attemptLoaded() ? List.of() : ofKind(Batch.Kind.LOAD, batches);
    List<Batch> changes =
        batches.stream().filter(batch -> batch.kind() != Batch.Kind.LOAD).toList();
    if (!loads.isEmpty()) {
      BlockedRowWaitPolicy wait = blockedRowWait(NONE_OVERDUE);
      Function<CommitTarget, CommitTarget.Outcome> load = target -> target.load(loads, wait);
      if (changes.isEmpty()) {
        return lease.writeThenRecord(load, finish);
      }
      lease.writeMarker(
          lease.writeThenRecord(
              load, replica -> replica.with(replica.progress().withLoadRowsApplied())));
    }
    return apply(changes.isEmpty() ? List.of() : List.of(changes), NONE_OVERDUE, finish);
  }

  private ReplicaState apply(
      List<List<Batch>> steps, long overdueMillis, UnaryOperator<ReplicaState> then) {
    if (steps.isEmpty() && overdueMillis == NONE_OVERDUE) {
      return lease.runThenRecord(target -> {}, then);
    }
    return lease.applyAndRecord(steps, blockedRowWait(overdueMillis), then);
  }

  /** The settings allow a staged load only for a target with this capability. */
  private static SupportsStagedLoads staging(CommitTarget target) {
    return (SupportsStagedLoads) target;
  }

  private BlockedRowWaitPolicy blockedRowWait(long overdueMillis) {
    return new BlockedRowWaitPolicy(
        current().blocked(), clock.millis(), overdueMillis, maxBlockedBytes);
  }

  private ReplicaState current() {
    return lease.replica().orElseThrow();
  }

  private boolean isStaged(TableName source) {
    return loadPlanOf(source).method() == LoadPlan.Method.STAGED;
  }

  private LoadPlan loadPlanOf(TableName source) {
    return requireNonNull(requests.get(source)).load();
  }

  private ReplicaState.CommitStats statsAfter(
      ReplicaState.CommitStats before, List<Committable> committables) {
    long now = clock.millis();
    long lag =
        committables.stream()
            .mapToLong(Committable::oldestSourceMillis)
            .filter(millis -> millis > 0)
            .map(millis -> Math.max(0, now - millis))
            .max()
            .orElse(-1);
    return new ReplicaState.CommitStats(
        now, lag, before.sourceStalled(), lease.countOpenDeadLetters(), before.missingIndexes());
  }

  private static List<Batch> ofKind(Batch.Kind kind, List<Batch> batches) {
    return batches.stream().filter(batch -> batch.kind() == kind).toList();
  }
}
