package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SlowCommitIT extends KafkaFixture {
  /** Each is within the query timeout, and together they take six times as long. */
  private static final int STATEMENTS = 24;

  private final Configuration impatient =
      new Configuration()
          .set(CheckpointingOptions.CHECKPOINTING_TIMEOUT, Duration.ofSeconds(1))
          .set(RestartStrategyOptions.RESTART_STRATEGY, "none");

  @BeforeEach
  void allowEachStatementOneSecond() {
    pipeline.target("query_timeout_seconds", 1);
    replica.execute(
        """
        create function slow() returns trigger language plpgsql
          as 'begin perform pg_sleep(0.25); return new; end'""");
  }

  @Test
  void aCommitOfManySlowStatementsOutlastsTheClustersCheckpointTimeout() {
    pipeline.target("batch_rows", 1);
    slowDown("book");
    topic.send(
        0,
        IntStream.range(0, STATEMENTS).mapToObj(id -> book("c", id, "x")).toArray(String[]::new));

    assertAllArrive("select id from book");
  }

  @Test
  void soDoesThePublicationOfStagedLoads() {
    replica.execute("create schema espelho authorization $ROLE");
    List<String> tables = IntStream.range(0, STATEMENTS).mapToObj(n -> "part" + n).toList();
    for (String table : tables) {
      replica.execute("create table " + table + " (id int primary key)");
      slowDown(table);
      pipeline
          .table("lib." + table, "ID", table)
          .tableSetting("lib." + table, "initial_load", "staged");
      topic.send(0, "c lib." + table + " {\"ID\":1} {\"ID\":1}");
    }

    assertAllArrive("table " + String.join(" union all table ", tables));
  }

  private void slowDown(String table) {
    replica.execute(
        "create trigger slow after insert on " + table + " for each row execute function slow()");
  }

  private void assertAllArrive(String query) {
    try (RunningCommand run = RunningCommand.start(impatient, "run", pipeline.write())) {
      run.awaitThat(() -> assertThat(replica.rows(query)).hasSize(STATEMENTS));
      run.stop().assertDone();
    }
  }
}
