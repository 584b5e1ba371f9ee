package espelho.lab.soak;

import espelho.lab.flink.CommandResult;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.nio.file.Path;
import java.util.Random;
import java.util.function.Supplier;

/**
 * An older copy takes the target's place under the running job, which must end. With the commit
 * record the next run catches up. Without it every run is refused, until all is loaded again.
 */
final class LostCommitsFault {
  private static final String START_OF_WAL = "0/0";

  private final SoakEnvironment env;
  private final SoakTarget replica;
  private final Random random;

  LostCommitsFault(SoakEnvironment env, Random random) {
    this.env = env;
    this.random = random;
    replica = env.replica;
  }

  /** The dump goes to a new server, or replaces the database on its own. */
  void restoreDump() {
    ReplicaAuditor.Memory beforeCopy = awaitWholeTables();
    TestDatabase original = replica.database();
    Path dump = env.workspace.folder().resolve("dump.sql");
    original.dump(dump);
    boolean inPlace = random.nextBoolean();
    env.journal.note(inPlace ? "  in place" : "  on a new server");
    PostgresServer server = inPlace ? original.server() : SoakTarget.newServer();
    env.awaitRecovery();
    replace(beforeCopy, () -> original.restore(dump, server), START_OF_WAL);
  }

  /** A standby loses touch with the primary, which commits some more and dies. */
  void failOver() {
    ReplicaAuditor.Memory beforeCopy = awaitWholeTables();
    TestDatabase primary = replica.database();
    TestDatabase standby = primary.on(primary.server().standby());
    env.awaitRecovery();
    standby.execute("alter system set primary_conninfo = ''");
    standby.execute("select pg_reload_conf()");
    BoundedWaits.until(
        "the standby to stop receiving",
        () -> standby.rows("select from pg_stat_wal_receiver").isEmpty());
    // Without the record the loss shows only while the new primary's WAL is behind the old one's.
    // Two files are more than the promotion and the reader write before the job looks.
    replica.moveWalPast(START_OF_WAL);
    replica.moveWalPast(START_OF_WAL);
    env.awaitRecovery();
    replace(beforeCopy, () -> promote(standby, primary), replica.walPosition());
  }

  /** A copy of a table that is still being loaded would rightly be loaded again. */
  private ReplicaAuditor.Memory awaitWholeTables() {
    env.awaitStreaming();
    env.awaitRecovery();
    return env.auditor.remember();
  }

  private static TestDatabase promote(TestDatabase standby, TestDatabase primary) {
    primary.server().crash();
    if (standby.rows("select where pg_promote()").isEmpty()) {
      throw new IllegalStateException("The standby was not promoted.");
    }
    return standby;
  }

  private void replace(
      ReplicaAuditor.Memory beforeCopy, Supplier<TestDatabase> copy, String oldWal) {
    boolean walMovesFirst = random.nextBoolean();
    replica.proxy.refuseDuring(
        () -> {
          env.auditor.goBack(beforeCopy, () -> replica.replaceWith(copy.get()));
          if (env.commitRecord && walMovesFirst) {
            replica.moveWalPast(oldWal);
          }
        });
    String failure = env.job.awaitFailure();
    env.stopAndCheckForLeaks(false);
    if (env.commitRecord) {
      require(failure, "lacks commits", "The job did not say why it ended");
      env.publisher.map(PublisherJob::job).ifPresent(SoakJob::submit);
      require(env.job.submit(), "catches up", "The next run did not say that it catches up");
      return;
    }
    if (!walMovesFirst) {
      requireRefusal();
    }
    replica.moveWalPast(oldWal);
    requireRefusal();
    loadEverything();
  }

  private void requireRefusal() {
    CommandResult run = env.job.offer();
    if (run.status() != SoakJob.REFUSED) {
      throw new IllegalStateException(
          "A run on a target that lacks commits was not refused:\n" + run.output());
    }
    require(run.output(), "--trust-target", "The refusal did not name its remedies");
  }

  private void loadEverything() {
    if (random.nextBoolean()) {
      env.journal.note("  answered with group_id_suffix");
      env.expectStartOver();
    } else {
      env.journal.note("  answered with every load_suffix");
      for (AccountTable book : AccountTable.values()) {
        env.expectReload(book, true);
      }
    }
    env.submitLoad(AccountTable.values().length, SoakEnvironment.RELOAD);
  }

  private static void require(String output, String words, String complaint) {
    if (!output.contains(words)) {
      throw new IllegalStateException(complaint + ":\n" + output);
    }
  }
}
