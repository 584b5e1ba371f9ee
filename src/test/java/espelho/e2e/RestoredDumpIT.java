package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The target is restored with real pg_dump and psql. A row put in by hand shows any emptying. */
class RestoredDumpIT extends KafkaFixture {
  private static final String BY_HAND = "500|by hand";

  @BeforeEach
  void allowTheRecord() {
    replica.execute("create schema espelho authorization $ROLE");
  }

  @Test
  void eachDumpCatchesUpFromItsOwnPositionInWhateverOrderTheyAreRestored() {
    topic.send(book("r", 1, "Iracema"), book("r", 2, "Helena"));
    RunningCommand.catchUp(pipeline).assertDone();
    replica.execute("insert into book values (500, 'by hand')");
    Path older = dump("older");
    topic.send("d lib.Book {\"ID\":1}");
    RunningCommand.catchUp(pipeline).assertDone();
    Path newer = dump("newer");
    topic.send(book("u", 2, "Ubirajara"));
    RunningCommand.catchUp(pipeline).assertDone();

    for (Path dump : List.of(older, newer, older)) {
      replica.restore(dump, replica.server());
      RunningCommand.start("status", pipeline.write()).end().assertDone("lacks commits");
      RunningCommand.catchUp(pipeline).assertDone("catches up 2 tables");
      assertBooks("2|Ubirajara", BY_HAND);
    }
    assertThat(RunningCommand.catchUp(pipeline).assertDone("resumes").output())
        .doesNotContain("Warning: Rows");
  }

  @Test
  void aRunningJobStopsAndDeletedRowsAndHistoryCatchUpToo() {
    replica.execute(
        """
        alter table book add is_active boolean not null default true, add deleted_at timestamptz;
        truncate loan; alter table loan drop constraint loan_pkey,
          add _position text unique, add _op text, add _changed_at timestamptz""");
    pipeline
        .tableSetting("lib.Book", "mode", "soft_delete")
        .tableSetting("lib.Loan", "mode", "history");
    topic.send(0, book("r", 1, "Iracema"), "c lib.Loan {\"ID\":1} {\"ID\":1}");
    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(() -> assertThat(replica.rows("select _op from loan")).containsExactly("c"));
      Path dump = dump("dump");
      topic.send(0, "d lib.Book {\"ID\":1}", "d lib.Loan {\"ID\":1}");
      run.awaitThat(() -> assertThat(replica.rows("table loan")).hasSize(2));
      run.stop();
      try (RunningCommand again = RunningCommand.start("run", pipeline.write())) {
        again.awaitOutput("streaming");
        // What a restore does to the record, without ending the job's session.
        replica.execute("update espelho.commit_record set revision = revision - 1");
        topic.send(0, book("c", 2, "Helena"));
        again.end().assertFailed("lacks commits");
      }
      replica.restore(dump, replica.server());
    }

    RunningCommand.catchUp(pipeline).assertDone("catches up");
    assertThat(replica.rows("select id, is_active from book where id < 900 order by id"))
        .containsExactly("1|f", "2|t");
    assertThat(replica.rows("select _op from loan order by _position")).containsExactly("c", "d");
  }

  @Test
  void aDumpThatTheTopicNoLongerReachesIsRefusedUntilItIsTrusted() {
    topic.send(0, book("r", 1, "Iracema"));
    RunningCommand.catchUp(pipeline).assertDone();
    Path dump = dump("dump");
    topic.send(0, book("c", 2, "Helena"), book("c", 3, "Diva"));
    RunningCommand.catchUp(pipeline).assertDone();
    topic.expireBefore(0, 2);
    replica.restore(dump, replica.server());

    RunningCommand.catchUp(pipeline).assertRefused("lacks commits", "retention", "--trust-target");
    topic.send(0, book("c", 4, "Senhora"));
    RunningCommand.start("run", pipeline.write(), "--until-caught-up", "--trust-target")
        .end()
        .assertDone("accepts it as it is");
    assertBooks("1|Iracema", "4|Senhora");
  }

  @Test
  void aDumpOlderThanTheDeletesOfACompactedTopicIsRefusedUntilItIsTrusted() {
    topic.configure("cleanup.policy", "compact");
    TestMessage old = TestMessage.of(book("r", 1, "Iracema"));
    long lastWeek = Instant.now().minus(Duration.ofDays(7)).toEpochMilli();
    try (var producer =
        KafkaBroker.shared().newProducer(Map.of("transactional.id", topic.name()))) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(
          new ProducerRecord<>(topic.name(), 0, lastWeek, old.key(), old.value(), old.headers()));
      producer.commitTransaction();
      RunningCommand.catchUp(pipeline).assertDone();
      dump("old");
      // To a reader, an aborted delete leaves the same gap as one that compaction has dropped.
      producer.beginTransaction();
      producer.send(TestMessage.of("d lib.Book {\"ID\":1}").toPartition(0).toRecord(topic.name()));
      producer.flush();
      producer.abortTransaction();
    }
    topic.send(0, book("c", 2, "Helena"));
    RunningCommand.catchUp(pipeline).assertDone();
    Path recent = dump("recent");
    topic.send(0, book("c", 3, "Diva"));
    RunningCommand.catchUp(pipeline).assertDone();

    replica.restore(recent, replica.server());
    RunningCommand.catchUp(pipeline).assertDone("catches up");

    replica.restore(folder.resolve("old.sql"), replica.server());
    RunningCommand.catchUp(pipeline)
        .assertRefused("lacks commits", "delete.retention.ms", "--trust-target");
    RunningCommand.start("run", pipeline.write(), "--until-caught-up", "--trust-target")
        .end()
        .assertDone("catches up");
    assertBooks("1|Iracema", "2|Helena", "3|Diva");
  }

  @Test
  void turningTheRecordOffHidesNoRestore() {
    topic.send(book("r", 1, "Iracema"));
    RunningCommand.catchUp(pipeline).assertDone();
    Path dump = dump("dump");
    topic.send(book("c", 2, "Helena"));
    RunningCommand.catchUp(pipeline).assertDone();
    replica.restore(dump, replica.server());

    RunningCommand.catchUp(pipeline.target("commit_record", "off")).assertDone("catches up");
    assertBooks("1|Iracema", "2|Helena");
    RunningCommand.catchUp(pipeline).assertDone("resumes");
  }

  @Test
  void rowsThatWaitedInTheDumpAreStillOwed() {
    replica.execute("create unique index on book (title)");
    topic.send(0, book("r", 1, "Iracema"), book("r", 2, "Iracema"));
    RunningCommand.catchUp(pipeline).assertFailed("book_title_idx");
    RunningCommand.start("status", pipeline.write())
        .end()
        .assertDone("INCOMPLETE", "wait for a unique value");
    Path dump = dump("dump");
    topic.send(0, book("u", 1, "Helena"));
    RunningCommand.catchUp(pipeline).assertDone();
    assertBooks("1|Helena", "2|Iracema");

    replica.restore(dump, replica.server());
    RunningCommand.catchUp(pipeline).assertDone("catches up");
    assertBooks("1|Helena", "2|Iracema");
  }

  @Test
  void aStagedLoadThatHoldsAValueTwiceIsPublishedOnceALaterRunHasReadOn() {
    replica.execute("create unique index on book (title)");
    pipeline.tableSetting("lib.Book", "initial_load", "staged");
    topic.send(0, book("r", 1, "Iracema"), book("r", 2, "Iracema"));
    RunningCommand.catchUp(pipeline).assertFailed("book_title_idx");
    assertBooks(STALE_BOOK);

    topic.send(0, book("u", 1, "Helena"));
    RunningCommand.catchUp(pipeline).assertDone();
    assertBooks("1|Helena", "2|Iracema");
  }

  @Test
  void aTruncateUnderARunningJobIsStillNamedAfterARestore() {
    topic.send(book("r", 1, "Iracema"));
    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(() -> assertBooks("1|Iracema"));
      replica.execute("truncate book");
      run.awaitThat(
          () ->
              assertThat(replica.rows("select tables from espelho.commit_record").get(0))
                  .contains("rewritten"));
    }
    Path dump = dump("dump");
    topic.send(book("c", 2, "Helena"));
    RunningCommand.catchUp(pipeline).assertDone();
    replica.restore(dump, replica.server());

    RunningCommand.catchUp(pipeline)
        .assertDone("catches up", "public.book, which someone truncated");
  }

  private Path dump(String name) {
    Path file = folder.resolve(name + ".sql");
    replica.dump(file);
    return file;
  }
}
