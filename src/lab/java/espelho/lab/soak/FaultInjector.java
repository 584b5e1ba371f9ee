package espelho.lab.soak;

import espelho.lab.flink.CommandResult;
import espelho.lab.flink.FlinkProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Function;

/** Injects one fault at a time, and returns once its cause has passed. */
final class FaultInjector {
  private final SoakEnvironment env;
  private final Random random;

  FaultInjector(SoakEnvironment env, Random random) {
    this.env = env;
    this.random = random;
  }

  void inject(FaultKind fault) {
    Duration spell = Duration.ofMillis(random.nextInt(500, 4_000));
    Duration pastTimeout = SoakEnvironment.QUERY_TIMEOUT.plus(spell);
    AccountTable book = AccountTable.values()[random.nextInt(AccountTable.values().length)];
    boolean heads = random.nextBoolean();
    switch (fault) {
      case KILL_TASKMANAGER -> taskManager(heads).restart();
      case KILL_JOBMANAGER -> env.cluster.jobManager().restart();
      case FREEZE_TASKMANAGER -> freezeCommitter();
      case CRASH_POSTGRESQL -> env.replica.crash(spell);
      case CRASH_DURING_COMMIT -> env.replica.crashDuringCommit(spell);
      case READ_ONLY -> env.replica.beReadOnly(spell.plusSeconds(1));
      case HOLD_LOCK -> env.replica.holdLock(book, pastTimeout.plusSeconds(1));
      case CUT_TARGET -> env.replica.proxy.cut();
      case HANG_TARGET -> env.replica.proxy.hang(pastTimeout);
      case CUT_SOURCE -> env.sourceProxies().forEach(FaultProxy::cut);
      case HANG_SOURCE -> env.sourceProxies().forEach(proxy -> proxy.hang(pastTimeout));
      case RESTART_BROKER -> env.origin.broker().orElseThrow().restart();
      case UNWRITABLE_MARKER -> obstruct(StateDirFault::ofMarker, spell);
      case UNWRITABLE_CHECKPOINTS -> obstruct(StateDirFault::ofCheckpoints, spell);
      case FRESH_COPY -> env.jobs().forEach(this::offerSecondCopy);
      case WOKEN_COPY -> ZombieJobFault.stage(env);
      case RELOAD_TRUNCATE -> reload(book, true, heads);
      case RELOAD_STAGED -> reload(book, false, heads);
      case RESTORE_TARGET -> new LostCommitsFault(env, random).restoreDump();
      case LOSSY_FAILOVER -> new LostCommitsFault(env, random).failOver();
    }
  }

  private FlinkProcess taskManager(boolean withCommitter) {
    env.cluster.awaitTaskManagers();
    List<FlinkProcess> both = env.cluster.taskManagers();
    return both.get(JobThreads.commits(both.get(0)) == withCommitter ? 0 : 1);
  }

  /** Flink gives the job to the other TaskManager, and then the old committer wakes. */
  private void freezeCommitter() {
    env.awaitRecovery();
    FlinkProcess frozen = taskManager(true);
    frozen.freeze();
    env.awaitRecovery();
    frozen.thaw();
  }

  private void obstruct(Function<Path, StateDirFault> kind, Duration spell) {
    for (SoakJob job : env.jobs()) {
      StateDirFault obstruction = kind.apply(job.stateFolder());
      try (obstruction) {
        BoundedWaits.pause(spell.plusSeconds(1));
      }
    }
  }

  private void offerSecondCopy(SoakJob job) {
    env.awaitRecovery();
    CommandResult second = job.offer();
    if (second.status() != SoakJob.REFUSED || !second.output().contains("Another copy")) {
      throw new IllegalStateException("A second copy was not turned away:\n" + second.output());
    }
  }

  /** Returns with the load under way, so that the next fault lands in it. */
  private void reload(AccountTable book, boolean emptied, boolean withSavepoint) {
    env.awaitStreaming();
    env.awaitRecovery();
    env.stopAndCheckForLeaks(withSavepoint);
    env.expectReload(book, emptied);
    env.submitLoad(1, SoakEnvironment.RELOAD);
  }
}
