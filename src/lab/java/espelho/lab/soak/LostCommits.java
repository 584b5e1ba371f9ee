package espelho.lab.soak;

import espelho.lab.flink.Outcome;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.nio.file.Path;
import java.util.Random;
import java.util.function.Supplier;

/**
 * An older copy takes the target's place under the running job, which must end. With the commit
 * record the next run catches up. Without it every run is refused, until all is loaded again.
 */
final class LostCommits {
  private static final String START_OF_WAL = "0/0";

  private final Rig rig;
  private final Destination replica;
  private final Random random;

  LostCommits(Rig rig, Random random) {
    this.rig = rig;
    this.random = random;
    replica = rig.replica;
  }

  /** The dump goes to a new server, or replaces the database on its own. */
  void restoreDump() {
    Auditor.Memory beforeCopy = awaitWholeTables();
    TestDatabase original = replica.database();
    Path dump = rig.workspace.folder().resolve("dump.sql");
    original.dump(dump);
    boolean inPlace = random.nextBoolean();
    rig.journal.note(inPlace ? "  in place" : "  on a new server");
    PostgresServer server = inPlace ? original.server() : Destination.newServer();
    rig.awaitRecovery();
    replace(beforeCopy, () -> original.restore(dump, server), START_OF_WAL);
  }

  /** A standby loses touch with the primary, which commits some more and dies. */
  void failOver() {
    Auditor.Memory beforeCopy = awaitWholeTables();
    TestDatabase primary = replica.database();
    TestDatabase standby = primary.on(primary.server().standby());
    rig.awaitRecovery();
    standby.execute("alter system set primary_conninfo = ''");
    standby.execute("select pg_reload_conf()");
    Waits.until(
        "the standby to stop receiving",
        () -> standby.rows("select from pg_stat_wal_receiver").isEmpty());
    // Without the record the loss shows only while the new primary's WAL is behind the old one's.
    // Two files are more than the promotion and the reader write before the job looks.
    replica.moveWalPast(START_OF_WAL);
    replica.moveWalPast(START_OF_WAL);
    rig.awaitRecovery();
    replace(beforeCopy, () -> promote(standby, primary), replica.walPosition());
  }

  /** A copy of a table that is still being loaded would rightly be loaded again. */
  private Auditor.Memory awaitWholeTables() {
    rig.awaitStreaming();
    rig.awaitRecovery();
    return rig.auditor.remember();
  }

  private static TestDatabase promote(TestDatabase standby, TestDatabase primary) {
    primary.server().crash();
    if (standby.rows("select where pg_promote()").isEmpty()) {
      throw new IllegalStateException("The standby was not promoted.");
    }
    return standby;
  }

  private void replace(Auditor.Memory beforeCopy, Supplier<TestDatabase> copy, String oldWal) {
    boolean walMovesFirst = random.nextBoolean();
    replica.proxy.refuseDuring(
        () -> {
          rig.auditor.goBack(beforeCopy, () -> replica.replaceWith(copy.get()));
          if (rig.commitRecord && walMovesFirst) {
            replica.moveWalPast(oldWal);
          }
        });
    String failure = rig.job.awaitFailure();
    rig.stopAndCheckForLeaks(false);
    if (rig.commitRecord) {
      require(failure, "lacks commits", "The job did not say why it ended");
      rig.publisher.map(Publisher::job).ifPresent(Job::submit);
      require(rig.job.submit(), "catches up", "The next run did not say that it catches up");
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
    Outcome run = rig.job.offer();
    if (run.status() != Job.REFUSED) {
      throw new IllegalStateException(
          "A run on a target that lacks commits was not refused:\n" + run.output());
    }
    require(run.output(), "--trust-target", "The refusal did not name its remedies");
  }

  private void loadEverything() {
    if (random.nextBoolean()) {
      rig.journal.note("  answered with group_id_suffix");
      rig.expectStartOver();
    } else {
      rig.journal.note("  answered with every load_suffix");
      for (Book book : Book.values()) {
        rig.expectReload(book, true);
      }
    }
    rig.submitLoad(Book.values().length, Rig.RELOAD);
  }

  private static void require(String output, String words, String complaint) {
    if (!output.contains(words)) {
      throw new IllegalStateException(complaint + ":\n" + output);
    }
  }
}
