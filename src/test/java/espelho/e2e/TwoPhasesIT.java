package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** From a real topic to real tables: the load, the changes after it, and what is written when. */
class TwoPhasesIT extends KafkaFixture {

  @Test
  void everyTableIsEmptiedOnceAndFromThenOnOnlyChangesTravel() {
    topic.send(book("r", 1, "Iracema"), book("r", 2, "Helena"), book("r", 3, "Senhora"));
    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(() -> assertBooks("1|Iracema", "2|Helena", "3|Senhora"));
      assertThat(replica.rows("select * from loan")).as("the silent table").isEmpty();
      run.awaitOutput("lib.Book: streaming", "lib.Loan: streaming");

      replica.execute("update book set shelf = 'classics' where id = 1");
      topic.send(
          "u lib.Book {\"ID\":1} {\"id\":1,\"Title\":null,\"ISBN\":\"not in the target\"}",
          book("r", 2, "a late load row"),
          "d lib.Book {\"ID\":3}",
          "d lib.Book {\"ID\":77}",
          book("u", 4, "never created"),
          book("c", 5, "first"),
          book("c", 5, "second"));
      run.awaitThat(
          () ->
              assertThat(replica.rows("select * from book order by id"))
                  .containsExactly(
                      "1|NULL|classics",
                      "2|Helena|new arrivals",
                      "4|never created|new arrivals",
                      "5|second|new arrivals"));

      replica.execute("truncate book");
      topic.send(book("c", 6, "after the purge"));
      run.awaitThat(() -> assertBooks("6|after the purge"));

      assertThat(run.stop().assertDone("Stopped").output())
          .as("3 loaded, 1 deleted and 1 ignored")
          .containsPattern("lib.Book +streaming +3 +\\d +1 +1\\b");
    }
  }

  @Test
  void aLoneChangeWaitsForFlushSecondsAndNotForALongerCheckpointInterval() {
    pipeline.set("checkpoint_interval", "1 hour").target("flush_seconds", 1);
    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(this::assertBooks);
      topic.send(book("c", 1, "Iracema"));
      run.awaitThat(() -> assertBooks("1|Iracema"));
    }
  }

  @Test
  void batchRowsAndMaxConnectionsHoldForTheWholeJobWhateverItsParallelism() {
    replica.execute(
        """
        create table writes (size bigint, session int);
        create function note() returns trigger language plpgsql as $$ begin
          insert into writes select count(*), pg_backend_pid() from arrived; return null; end $$;
        create trigger note after insert on book referencing new table as arrived
          for each statement execute function note();
        """);
    topic.send(IntStream.range(0, 400).mapToObj(id -> book("r", id, "x")).toArray(String[]::new));
    pipeline.set("parallelism", 4).target("batch_rows", 25).target("max_connections", 2);

    RunningCommand.catchUp(pipeline).assertDone("Caught up");

    assertThat(
            replica.rows("select sum(size), max(size), count(distinct session) <= 2 from writes"))
        .containsExactly("400|25|t");
  }

  @Test
  void foreignKeysNeedOneGrantAndThenAChildMayComeBeforeItsParent() {
    replica.execute("alter table loan add foreign key (book_id) references book on delete cascade");
    topic.send(
        0,
        "r lib.Loan {\"ID\":1} {\"ID\":1,\"BOOK_ID\":8}",
        "r lib.Loan {\"ID\":2} {\"ID\":2,\"BOOK_ID\":9}",
        book("c", 8, "Helena"),
        "d lib.Book {\"ID\":9}");
    RunningCommand.catchUp(pipeline).assertRefused("session_replication_role");
    assertBooks(STALE_BOOK);

    replica.execute("grant set on parameter session_replication_role to $ROLE");
    RunningCommand.catchUp(pipeline).assertDone();

    assertBooks("8|Helena");
    assertThat(replica.rows("select * from loan order by id")).containsExactly("1|8", "2|9");
  }

  @Test
  void namesAndTimesFollowThePipelinesSettings() {
    replica.execute(
        """
        create schema archive;
        create table archive."Visits" (
          reader_id int, day date, came_at timestamptz, minutes numeric, tax_id text,
          primary key (reader_id, day));
        """);
    topic.send(
        """
        c lib.Visit {} {"ReaderId":7,"Day":"2026-03-01","CameAt":"2026-03-01 09:30:00.1234569",\
        "Dur":"12345678901234567890.5","TaxId":"private"}""");
    pipeline
        .set("column_naming", "snake_case")
        .set("source_time_zone", "America/Recife")
        .target("default_schema", "archive")
        .withoutTable("lib.Book")
        .withoutTable("lib.Loan")
        .table("lib.Visit", "ReaderId, Day", "visits")
        .tableSetting("lib.Visit", "columns", Map.of("Dur", "minutes"))
        .tableSetting("lib.Visit", "exclude_columns", List.of("TaxId"));

    RunningCommand.catchUp(pipeline).assertDone();

    assertThat(replica.rows("select * from archive.\"Visits\""))
        .containsExactly("7|2026-03-01|2026-03-01 12:30:00.123456+00|12345678901234567890.5|NULL");
    assertBooks(STALE_BOOK);
  }
}
