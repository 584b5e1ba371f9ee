package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.IntStream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.junit.jupiter.api.Test;

class SlowCommitIT extends KafkaFixture {

  private final Configuration impatient =
      new Configuration()
          .set(CheckpointingOptions.CHECKPOINTING_TIMEOUT, Duration.ofSeconds(1))
          .set(RestartStrategyOptions.RESTART_STRATEGY, "none");

  @Test
  void aCommitOfManySlowStatementsOutlastsTheClustersCheckpointTimeout() {
    pipeline.target("batch_rows", 1).target("query_timeout_seconds", 1);
    assertSlowBooksArrive();
  }

  @Test
  void soDoesThePublicationOfAStagedLoad() {
    replica.execute("create schema espelho authorization $ROLE");
    pipeline.tableSetting("lib.Book", "initial_load", "staged").target("query_timeout_seconds", 10);
    assertSlowBooksArrive();
  }

  private void assertSlowBooksArrive() {
    replica.execute(
        """
        create function slow() returns trigger language plpgsql
          as 'begin perform pg_sleep(0.25); return new; end';
        create trigger slow after insert on book for each row execute function slow();
        """);
    topic.send(0, IntStream.range(0, 24).mapToObj(id -> book("c", id, "x")).toArray(String[]::new));

    try (Run run = Run.start(impatient, "run", pipeline.write())) {
      run.awaitThat(() -> assertThat(replica.rows("select id from book")).hasSize(24));
      run.stop().assertDone();
    }
  }
}
