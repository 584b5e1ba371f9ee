package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A topic mapped to two tables, each of which starts with a row that the source never had. */
abstract class KafkaFixture {
  static final String STALE_BOOK = "900|left over";

  final TestTopic topic = KafkaBroker.shared().createTopic(2);
  final TestDatabase replica =
      PostgresServer.shared()
          .createDatabase(
              """
              create table book (
                id int primary key, title varchar(20), shelf text default 'new arrivals');
              create table loan (id int primary key, book_id int);
              insert into book values (900, 'left over');
              insert into loan values (900, 900);
              """);

  @TempDir Path folder;
  PipelineYaml pipeline;

  @BeforeEach
  void mapTheTables() {
    pipeline = pipelineIn(folder);
  }

  PipelineYaml pipelineIn(Path place) {
    return RunningCommand.pipeline(place)
        .from(KafkaBroker.shared(), topic)
        .to(replica)
        .table("lib.Book", "ID", "book")
        .table("lib.Loan", "ID", "loan");
  }

  static String book(String op, int id, String title) {
    return "%s lib.Book {\"ID\":%d} {\"ID\":%d,\"TITLE\":\"%s\"}".formatted(op, id, id, title);
  }

  void assertBooks(String... rows) {
    assertThat(replica.rows("select id, title from book order by id")).containsExactly(rows);
  }
}
