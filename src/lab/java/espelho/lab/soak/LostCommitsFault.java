package espelho.lab.soak;

import espelho.lab.CommandResult;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Replaces the target with an older copy while the job runs. The job must fail. With the commit
 * record on, the next run must catch up; with it off, every run must be refused until all tables
 * are reloaded.
 */
final class LostCommitsFault {
  private static final String START_OF_WAL = "0/0";

  private final SoakEnvironment env;
  private final SoakTarget target;
  private final Random random;

  LostCommitsFault(SoakEnvironment env, Random random) {
    this.env = env;
    this.random = random;
    target = env.target;
  }

  /** Restores a dump, either on a new server or over the original database. */
  void restoreDump() {
    ReplicaAuditor.SavedVersions beforeCopy = awaitLoadedTables();
    TestDatabase original = target.database();
    Path dump = env.workspace.folder().resolve("dump.sql");
    original.dump(dump);
    boolean inPlace = random.nextBoolean();
    env.log.progress(inPlace ? "  in place" : "  on a new server");
    PostgresServer server = inPlace ? original.server() : SoakTarget.newServer();
    env.awaitRecovery();
    replace(beforeCopy, () -> original.restore(dump, server), START_OF_WAL);
  }

  /**
   * Disconnects a standby, lets the primary commit more, then crashes it and promotes the standby.
   */
  void failOver() {
    ReplicaAuditor.SavedVersions beforeCopy = awaitLoadedTables();
    TestDatabase primary = target.database();
    TestDatabase standby = primary.on(primary.server().standby());
    env.awaitRecovery();
    standby.execute("alter system set primary_conninfo = ''");
    standby.execute("select pg_reload_conf()");
    BoundedWaits.until(
        "the standby to stop receiving",
        () -> standby.rows("select from pg_stat_wal_receiver").isEmpty());
    // Without the commit record, the loss is detectable only while the new primary's WAL position
    // is behind the old one's. Two WAL files are more than the promotion and the auditor write
    // before the job checks.
    target.moveWalPast(START_OF_WAL);
    target.moveWalPast(START_OF_WAL);
    env.awaitRecovery();
    replace(beforeCopy, () -> promote(standby, primary), target.walPosition());
  }

  /**
   * Waits until a copy can be caught up. The job would rightly reload a table that was copied
   * before it was emptied or published, and refuse a copy that needs a capture instance since
   * dropped. A table outside the bank may be copied in mid-load.
   */
  private ReplicaAuditor.SavedVersions awaitLoadedTables() {
    env.awaitStreaming();
    env.await(
        "the job to drop its old capture instances",
        () -> SoakTable.all().stream().allMatch(env::isCaptureSettled));
    env.await(
        "the staged loads to end",
        () -> SoakTable.all().stream().allMatch(env.job.loads()::isLive));
    LoadProgress progress = env.job.loads();
    Stream.of(SideTable.values())
        .filter(table -> !progress.streams(List.of(table)))
        .forEach(env.loads::allowAnotherLoad);
    env.awaitRecovery();
    return env.auditor.saveVersions();
  }

  private static TestDatabase promote(TestDatabase standby, TestDatabase primary) {
    primary.server().crash();
    if (standby.rows("select where pg_promote()").isEmpty()) {
      throw new IllegalStateException("The standby was not promoted.");
    }
    return standby;
  }

  private void replace(
      ReplicaAuditor.SavedVersions beforeCopy, Supplier<TestDatabase> copy, String oldWal) {
    boolean walMovesFirst = random.nextBoolean();
    target.proxy.refuseDuring(
        () -> {
          env.auditor.replaceTarget(beforeCopy, () -> target.replaceWith(copy.get()));
          if (env.options.commitRecord() && walMovesFirst) {
            target.moveWalPast(oldWal);
          }
        });
    String failure = env.job.awaitFailure();
    env.stopAndCheckForLeaks(false);
    if (env.options.commitRecord()) {
      require(failure, "lacks commits", "The job did not say why it ended");
      env.publisher.map(PublisherJob::job).ifPresent(SoakJob::submit);
      require(env.job.submit(), "catches up", "The next run did not say that it catches up");
      return;
    }
    if (!walMovesFirst) {
      requireRefusal();
    }
    target.moveWalPast(oldWal);
    requireRefusal();
    loadEverything();
  }

  private void requireRefusal() {
    CommandResult run = env.job.trySubmit();
    if (run.status() != SoakJob.REFUSED) {
      throw new IllegalStateException(
          "A run on a target that lacks commits was not refused:\n" + run.output());
    }
    require(run.output(), "--trust-target", "The refusal did not name its remedies");
  }

  private void loadEverything() {
    if (random.nextBoolean()) {
      env.log.progress("  answered with group_id_suffix");
      env.expectStartOver();
    } else {
      env.log.progress("  answered with every load_suffix");
      for (AccountTable table : AccountTable.values()) {
        env.expectReload(table, true);
      }
      for (SideTable table : SideTable.values()) {
        env.job.requestReload(table, "truncate");
      }
    }
    env.submitLoad(SoakTable.all().size(), SoakEnvironment.RELOAD_DURATION);
  }

  private static void require(String output, String words, String failure) {
    if (!output.contains(words)) {
      throw new IllegalStateException(failure + ":\n" + output);
    }
  }
}
