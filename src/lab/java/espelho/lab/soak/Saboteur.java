package espelho.lab.soak;

import espelho.lab.flink.FlinkProcess;
import espelho.lab.flink.Outcome;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Function;

/** Injects one fault at a time, and returns once its cause has passed. */
final class Saboteur {
  private final Rig rig;
  private final Random random;

  Saboteur(Rig rig, Random random) {
    this.rig = rig;
    this.random = random;
  }

  void inject(Fault fault) {
    Duration spell = Duration.ofMillis(random.nextInt(500, 4_000));
    Duration pastTimeout = Rig.QUERY_TIMEOUT.plus(spell);
    Book book = Book.values()[random.nextInt(Book.values().length)];
    boolean heads = random.nextBoolean();
    switch (fault) {
      case KILL_TASKMANAGER -> taskManager(heads).restart();
      case KILL_JOBMANAGER -> rig.cluster.jobManager().restart();
      case FREEZE_TASKMANAGER -> freezeCommitter();
      case CRASH_POSTGRESQL -> rig.replica.crash(spell);
      case CRASH_DURING_COMMIT -> rig.replica.crashDuringCommit(spell);
      case READ_ONLY -> rig.replica.beReadOnly(spell.plusSeconds(1));
      case HOLD_LOCK -> rig.replica.holdLock(book, pastTimeout.plusSeconds(1));
      case CUT_TARGET -> rig.replica.proxy.cut();
      case HANG_TARGET -> rig.replica.proxy.hang(pastTimeout);
      case CUT_SOURCE -> rig.sourceProxies().forEach(Proxy::cut);
      case HANG_SOURCE -> rig.sourceProxies().forEach(proxy -> proxy.hang(pastTimeout));
      case RESTART_BROKER -> rig.origin.broker().orElseThrow().restart();
      case UNWRITABLE_MARKER -> obstruct(Obstruction::ofMarker, spell);
      case UNWRITABLE_CHECKPOINTS -> obstruct(Obstruction::ofCheckpoints, spell);
      case FRESH_COPY -> rig.jobs().forEach(this::offerSecondCopy);
      case WOKEN_COPY -> WokenCopy.stage(rig);
      case RELOAD_TRUNCATE -> reload(book, true, heads);
      case RELOAD_STAGED -> reload(book, false, heads);
      case RESTORE_TARGET -> new LostCommits(rig, random).restoreDump();
      case LOSSY_FAILOVER -> new LostCommits(rig, random).failOver();
    }
  }

  private FlinkProcess taskManager(boolean withCommitter) {
    rig.cluster.awaitTaskManagers();
    List<FlinkProcess> both = rig.cluster.taskManagers();
    return both.get(Threads.commits(both.get(0)) == withCommitter ? 0 : 1);
  }

  /** Flink gives the job to the other TaskManager, and then the old committer wakes. */
  private void freezeCommitter() {
    rig.awaitRecovery();
    FlinkProcess frozen = taskManager(true);
    frozen.freeze();
    rig.awaitRecovery();
    frozen.thaw();
  }

  private void obstruct(Function<Path, Obstruction> kind, Duration spell) {
    for (Job job : rig.jobs()) {
      Obstruction obstruction = kind.apply(job.stateFolder());
      try (obstruction) {
        Waits.pause(spell.plusSeconds(1));
      }
    }
  }

  private void offerSecondCopy(Job job) {
    rig.awaitRecovery();
    Outcome second = job.offer();
    if (second.status() != Job.REFUSED || !second.output().contains("Another copy")) {
      throw new IllegalStateException("A second copy was not turned away:\n" + second.output());
    }
  }

  /** Returns with the load under way, so that the next fault lands in it. */
  private void reload(Book book, boolean emptied, boolean withSavepoint) {
    rig.awaitStreaming();
    rig.awaitRecovery();
    rig.stopAndCheckForLeaks(withSavepoint);
    rig.expectReload(book, emptied);
    rig.submitLoad(1, Rig.RELOAD);
  }
}
