package espelho.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.buffer.ChangeBuffer;
import espelho.commit.resume.JobSubmission;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.model.EspelhoException;
import espelho.model.IntRows;
import espelho.model.LoadPlan;
import espelho.model.LogPositions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;

/** One seed's run of a job, in which a test plays Flink, the operator and the faults. */
final class CommitSimulation<C> {
  private static final int STEPS = 300;

  private record Snapshot<C>(long id, C cursor, CommitterState state) {}

  private final Random random;
  private final SimulatedSource<C> source;
  private final Set<String> happened;
  private final SimulatedTargetAndState world = new SimulatedTargetAndState();
  private final List<Snapshot<C>> savepoints = new ArrayList<>();
  private final List<SimulatedTargetAndState.Backup> backups = new ArrayList<>();
  private final List<Long> undelivered = new ArrayList<>();
  private Snapshot<C> latest;
  private JobSubmission submission;
  private SimulatedJob job;
  private C cursor;
  private long checkpointId;

  /** A committer that Flink has replaced, but that is still running. */
  private SimulatedJob zombie;

  private int starts;
  private int partsSeen;
  private int replacements;
  private boolean mayBeReplaced;

  /** Flink would not restart the job: it has ended, or the user is about to submit it again. */
  private boolean ended;

  /**
   * A restored copy may hold load rows that are ahead of its position, until the job is past them.
   */
  private LogPositions restoredAt;

  CommitSimulation(
      Random random,
      SimulatedSource<C> source,
      boolean recorded,
      boolean split,
      Set<String> happened) {
    this.random = random;
    this.source = source;
    this.happened = happened;
    latest = new Snapshot<>(0, source.start(null), null);
    if (random.nextInt(3) == 0) {
      world.load = new LoadPlan("1", LoadPlan.Method.STAGED, false);
      happened.add("staged load");
    }
    world.keepsRecord = recorded;
    world.splitsCommits = split;
    world.sourceEnd = source::end;
    submission = world.submit("1", source.loadsInChunks());
    world.afterTransaction = this::checkVisible;
  }

  void run() {
    world.faults = this::maybeFail;
    for (int step = 0; step < STEPS; step++) {
      survive(this::step);
      checkLanes();
    }
    world.faults = () -> {};
    // The job may still have to find out that it was replaced, or that commits were lost.
    for (int tries = 0; tries < 3; tries++) {
      survive(this::readToTheEnd);
    }
    readToTheEnd();
    assertThat(world.table).isEqualTo(source.truth());
    assertThat(world.replica().orElseThrow().blockedRows()).isZero();
    if (!source.loadsInChunks()) {
      assertThat(world.history).isEqualTo(undisturbedHistory());
    }
  }

  private void readToTheEnd() {
    if (job == null) {
      restart(false);
    }
    for (C before = null; !cursor.equals(before); ) {
      before = cursor;
      cursor = source.read(cursor, job::read);
    }
    latest = snapshot();
    job.complete(latest.id);
    job.keepAlive();
  }

  /** A replica that claims to have caught up has every row, whichever lane brought it. */
  private void checkLanes() {
    ReplicaState replica = world.replica().orElse(null);
    if (replica == null || replica.catchUpTopics().isEmpty() || restoredAt != null) {
      return;
    }
    if (replica.hasReached(source.end())) {
      happened.add("both lanes caught up");
      assertThat(world.table).isEqualTo(source.truth());
      assertThat(world.history).isEqualTo(undisturbedHistory());
    } else if (replica.applied().covers(source.end())) {
      happened.add("only the main lane caught up");
    }
  }

  private void checkVisible() {
    if (!world.blocked.isEmpty()) {
      happened.add("blocked row");
    }
    if (restoredAt == null && !isPartlyWrittenByAnEarlierGeneration()) {
      source.checkVisible(SimulatedUniqueIndex.withBlockedRows(world.table, world.blocked));
    }
  }

  /** Other partitions are committed while the one with half a commit is still being read again. */
  private boolean isPartlyWrittenByAnEarlierGeneration() {
    ReplicaState replica = world.replica().orElseThrow();
    MarkerTableEntry table = replica.tables().get(IntRows.TABLE);
    return world.splitsCommits
        && table.carried() != null
        && !table
            .positionsAt(replica.progress().attempted().positions())
            .covers(table.carried().attempted());
  }

  private Map<String, String> undisturbedHistory() {
    Map<String, String> history = new TreeMap<>();
    ChangeBuffer buffer =
        SimulatedJob.historyBuffer(batch -> SimulatedTargetAndState.append(batch, history));
    C at = source.start(null);
    for (C before = null; !at.equals(before); ) {
      before = at;
      at =
          source.read(
              at, event -> SimulatedJob.feed(buffer, SimulatedTargetAndState.NEIGHBOUR, event));
    }
    buffer.finish();
    return history;
  }

  /** Runs some of the job's work, which may end the job in the ways that are expected of it. */
  private void survive(Runnable work) {
    SimulatedJob working = job;
    int replacedBefore = replacements;
    try {
      work.run();
    } catch (SimulatedTargetAndState.Crash crash) {
      job = job == working ? null : job;
    } catch (EspelhoException failure) {
      if (replacements > replacedBefore) {
        // A replaced committer's failures reach nobody.
        return;
      }
      assertThat(failure)
          .hasMessageMatching(
              "(?s).*(restarted elsewhere|lacks? commits|no commit record|is still blocked).*");
      if (failure.getMessage().matches("(?s).*lacks? commits.*")) {
        happened.add("running job found commits lost");
      }
      if (job == working) {
        job = null;
        ended |= !failure.isTransient();
      }
    }
  }

  private void step() {
    int choice = random.nextInt(100);
    if (job == null) {
      restart(true);
    } else if (choice < 25) {
      source.change();
    } else if (choice < 30) {
      job.flush();
    } else if (choice < 62) {
      cursor = source.read(cursor, job::read);
    } else if (choice < 77) {
      latest = snapshot();
      undelivered.add(latest.id);
    } else if (choice < 90 && !undelivered.isEmpty()) {
      // Notifications arrive in any order, and some never do.
      long complete = undelivered.remove(random.nextInt(undelivered.size()));
      SimulatedJob running = job;
      replaceably(() -> running.complete(complete));
    } else if (choice < 93) {
      job.barrier(++checkpointId);
    } else if (choice < 96) {
      savepoints.add(snapshot());
    } else if (choice < 97) {
      wakeTheZombie();
    } else if (choice < 98) {
      restoreTheTarget();
    } else {
      job = null;
    }
  }

  private Snapshot<C> snapshot() {
    Snapshot<C> snapshot = new Snapshot<>(++checkpointId, cursor, job.barrier(checkpointId));
    source.covered(cursor);
    return snapshot;
  }

  private void restoreTheTarget() {
    if (!backups.isEmpty()) {
      world.restore(backups.get(random.nextInt(backups.size())));
      restoredAt = source.end();
      source.forgetShown();
      // Without the commit record, only the WAL position tells a restored server from the original.
      if (!world.keepsRecord) {
        backups.clear();
      }
    }
  }

  private void restart(boolean atRandom) {
    if (!ended && (!atRandom || random.nextBoolean())) {
      replaceably(() -> start(latest));
      return;
    }
    world.cutConnections();
    zombie = null;
    if (atRandom
        && restoredAt == null
        && random.nextInt(5) == 0
        && world.replica().filter(replica -> !replica.applied().isEmpty()).isPresent()) {
      if (source.loadsInChunks() || random.nextBoolean()) {
        happened.add("another table reloaded");
        world.neighbourLoad++;
      } else {
        reloadTheTable();
      }
    }
    int generation = world.replica().map(ReplicaState::generation).orElse(0);
    submit();
    // Until it has taken over, the marker knows nothing of this submission.
    ended = true;
    if (submission.generation() > generation) {
      Snapshot<C> none =
          new Snapshot<>(
              0, source.start(world.resuming, submission.catchUpTopics().keySet()), null);
      takeOver(none, savepoints::clear);
    } else if (!atRandom || savepoints.isEmpty() || random.nextBoolean()) {
      takeOver(latest, () -> {});
    } else {
      startFrom(savepoints.get(random.nextInt(savepoints.size())));
    }
  }

  private void reloadTheTable() {
    world.load = new LoadPlan(world.load.suffix() + "+", world.load.method(), false);
  }

  private void submit() {
    try {
      submission = world.submit("1", source.loadsInChunks());
    } catch (EspelhoException refusal) {
      if (!world.keepsRecord) {
        happened.add("lost commits refused");
        world.writeLog(1_000);
        assertThatThrownBy(() -> world.submit("1", source.loadsInChunks()))
            .hasMessageContaining("may lack commits");
      }
      assertThat(refusal)
          .hasMessageMatching("(?s).*(may lack commits|no commit record|still being loaded).*");
      reloadTheTable();
      world.neighbourLoad++;
      submit();
      return;
    }
    if (world.rewound && world.resuming.containsKey(IntRows.TABLE)) {
      happened.add("caught up without a load");
    }
  }

  private void startFrom(Snapshot<C> savepoint) {
    Marker before = world.state.marker;
    boolean doubtful =
        world.replica().filter(replica -> replica.progress().isInDoubt()).isPresent();
    try {
      takeOver(savepoint, () -> {});
      happened.add(doubtful ? "savepoint under a doubtful commit" : "older savepoint");
    } catch (EspelhoException refusal) {
      if (refusal.kind() == EspelhoException.Kind.BAD_RECORD) {
        throw refusal;
      }
      assertThat(refusal)
          .hasMessageMatching(
              source.loadsInChunks()
                  ? ".*(during the initial load|another replica).*"
                  : ".*another replica.*");
      assertThat(world.state.marker).isSameAs(before);
    }
  }

  /** Once the marker names a submission, it also says what the job was restored from. */
  private void takeOver(Snapshot<C> snapshot, Runnable ifItDoes) {
    boolean written = world.rowsWritten;
    boolean loadsAgain =
        snapshot.state == null
            && !world.resuming.containsKey(IntRows.TABLE)
            && submission.generation() > world.replica().map(ReplicaState::generation).orElse(0);
    world.rowsWritten &= !loadsAgain;
    try {
      start(snapshot);
    } finally {
      if (world.state.marker != null && world.state.marker.owner().equals(submission.owner())) {
        latest = snapshot;
        ended = false;
        ifItDoes.run();
        if (loadsAgain) {
          restoredAt = source.end();
          source.forgetShown();
        }
      } else {
        world.rowsWritten = written;
      }
    }
  }

  private void start(Snapshot<C> snapshot) {
    int start = ++starts;
    undelivered.clear();
    checkpointId = snapshot.id;
    cursor = snapshot.cursor;
    job = null;
    SimulatedJob started =
        new SimulatedJob(world.committer(submission), snapshot.state, source.end());
    if (start == starts) {
      job = started;
    } else {
      zombie = started;
    }
  }

  private void replaceably(Runnable work) {
    mayBeReplaced = true;
    try {
      work.run();
    } finally {
      mayBeReplaced = false;
    }
  }

  /** Flink restarts the job elsewhere while this committer is paused; the committer then wakes. */
  private void replaceTheCommitter() {
    happened.add("committer replaced while it ran");
    mayBeReplaced = false;
    replacements++;
    zombie = job;
    job = null;
    survive(() -> start(latest));
    for (int steps = random.nextInt(12); steps > 0 && job != null; steps--) {
      survive(
          () -> {
            cursor = source.read(cursor, job::read);
            latest = snapshot();
            job.complete(latest.id);
          });
    }
  }

  private void wakeTheZombie() {
    SimulatedJob woken = zombie;
    zombie = null;
    try {
      if (woken != null) {
        woken.keepAlive();
      }
    } catch (SimulatedTargetAndState.Crash | EspelhoException stopped) {
      happened.add("replaced committer stopped");
    }
  }

  private void maybeFail() {
    if (restoredAt != null
        && world
            .replica()
            .filter(
                replica ->
                    replica.hasReached(restoredAt)
                        && replica.server().equals(world.server)
                        && (!world.keepsRecord
                            || (world.record != null
                                && replica.revision() == world.record.revision())))
            .isPresent()) {
      restoredAt = null;
    }
    boolean betweenParts = world.partsCommitted > partsSeen;
    partsSeen = world.partsCommitted;
    int choice = random.nextInt(betweenParts ? 40 : 200);
    if (choice < 3) {
      happened.add(betweenParts ? "crash between parts" : "crash");
      throw new SimulatedTargetAndState.Crash();
    } else if (choice < 8) {
      happened.add("lost connection");
      throw SimulatedTargetAndState.lostConnection();
    } else if (choice < 10 && mayBeReplaced) {
      replaceTheCommitter();
    } else if (choice < 14) {
      backups.add(world.backUp());
    }
  }
}
