package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Columns whose type changes while the job runs. SQL Server is the stand-in. */
class AlteredColumnsIT extends KafkaFixture {

  @Test
  void widenedColumnsAndKeysTakeWholeValuesAndANarrowedFloatStopsTheJob() {
    replica.execute("alter table book add weight real, add price int not null default 0");
    topic.send(book("c", 1, "Iracema"));
    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(() -> assertBooks("1|Iracema"));

      // The encoder would not refuse this value, but round it.
      replica.execute("alter table book alter weight type float8, alter price drop not null");
      topic.send(change(1, "\"WEIGHT\":0.123456789012,\"PRICE\":null"));
      run.awaitThat(
          () ->
              assertThat(replica.rows("select weight, price from book"))
                  .containsExactly("0.123456789012|NULL"));

      replica.execute("alter table book alter id type bigint, alter title type text");
      topic.send(change(5_000_000_000L, "\"TITLE\":\"Memórias Póstumas de Brás Cubas\""));
      run.awaitThat(() -> assertBooks("1|Iracema", "5000000000|Memórias Póstumas de Brás Cubas"));

      replica.execute("alter table book alter weight type real");
      topic.send(change(2, "\"WEIGHT\":0.123456789012"));
      run.end().assertFailed("weight", "rounded");
    }
    assertThat(replica.rows("select id from book")).doesNotContain("2");
  }

  @Test
  void aValueThatFitsAWidenedColumnIsNoDeadLetter() {
    replica.execute("create schema espelho authorization $ROLE");
    topic.send(book("c", 1, "Iracema"));
    try (RunningCommand run =
        RunningCommand.start(
            "run",
            pipeline.set("on_bad_record", "dead_letter").set("max_dead_letters", 1).write())) {
      run.awaitThat(() -> assertBooks("1|Iracema"));
      replica.execute("alter table book alter title type text");
      topic.send(book("c", 2, "x".repeat(30)));
      run.awaitThat(() -> assertBooks("1|Iracema", "2|" + "x".repeat(30)));

      // More refusals than the limit allows, before any checkpoint.
      replica.execute("alter table book alter id type bigint");
      topic.send(
          0,
          LongStream.range(0, 20)
              .mapToObj(n -> change(5_000_000_000L + n, "\"TITLE\":\"x\""))
              .toArray(String[]::new));
      run.awaitThat(() -> assertThat(replica.rows("select id from book")).hasSize(22));
    }
    assertThat(replica.rows("select id from espelho.dead_letters")).isEmpty();
  }

  @Test
  void aColumnWidenedAtBothEndsStopsNoStreamFromSqlServer() throws Exception {
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database source = server.createDatabase("lib");
      Table books =
          source
              .table("dbo", "book")
              .column("id", "bigint")
              .column("title", "varchar(50)")
              .primaryKey("id")
              .create();
      books.insert(1L, "Iracema");
      source.cdc().enable(books);
      PipelineYaml stream =
          RunningCommand.pipeline(folder).from(server, source).to(replica).table(books, "book");
      try (RunningCommand run = RunningCommand.start("run", stream.write())) {
        run.awaitThat(() -> assertBooks("1|Iracema"));
        replica.execute("alter table book alter id type bigint, alter title type text");
        books.insert(5_000_000_000L, "x".repeat(30));
        run.awaitThat(() -> assertBooks("1|Iracema", "5000000000|" + "x".repeat(30)));
        run.stop().assertDone();
      }
    }
  }

  private static String change(long id, String fields) {
    return "u lib.Book {\"ID\":%d} {\"ID\":%d,%s}".formatted(id, id, fields);
  }
}
