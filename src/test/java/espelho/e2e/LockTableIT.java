package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** More tables than a server with a small lock table can lock at once. */
class LockTableIT {
  private static final int TABLES = 500;

  @TempDir Path folder;

  @Test
  void refusesWithAValueThatSufficesAndStopsIfTheLocksRunOutLater() {
    PostgresServer.Options small =
        PostgresServer.Options.DEFAULT
            .with("max_locks_per_transaction = 10")
            .with("max_connections = 20");
    try (PostgresServer server = PostgresServer.start(small)) {
      TestDatabase target = server.createDatabase("");
      TestTopic topic = KafkaBroker.shared().createTopic(1);
      PipelineYaml pipeline =
          RunningCommand.pipeline(folder).from(KafkaBroker.shared(), topic).to(target);
      for (int n = 0; n < TABLES; n++) {
        target.execute(
            "create table t%1$d (id int primary key, v text unique); grant all on t%1$d to $ROLE"
                .formatted(n));
        pipeline.table("dbo.t" + n, "id", "t" + n);
        if (n == 50) {
          // More locks than the settings promise, and fewer than the server has room for.
          RunningCommand.start("check", pipeline.write()).end().assertDone();
        }
      }
      topic.send("c dbo.t1 {\"id\":1} {\"id\":1}");

      // For each table: itself, two indexes, TOAST and its index, and the advisory lock.
      String refusal =
          RunningCommand.catchUp(pipeline).assertRefused(6 * TABLES + " locks").output();
      String remedy =
          Pattern.compile("ALTER SYSTEM SET max_locks_per_transaction = \\d+")
              .matcher(refusal)
              .results()
              .findFirst()
              .orElseThrow()
              .group();
      restartAfter(target, remedy);
      RunningCommand.catchUp(pipeline).assertDone();
      assertThat(target.rows("select id from t1")).containsExactly("1");

      restartAfter(target, "alter system set max_locks_per_transaction = 10");
      RunningCommand.start("check", pipeline.write()).end().assertDone();
      target.execute(
          """
          create function greedy() returns trigger language plpgsql as
            'begin perform pg_advisory_xact_lock(n) from generate_series(1, 100000) n; return new; end';
          create trigger greedy after insert on t1 for each row execute function greedy();
          """);
      topic.send("c dbo.t1 {\"id\":2} {\"id\":2}");
      RunningCommand.catchUp(pipeline).assertFailed("max_locks_per_transaction");
    }
  }

  private static void restartAfter(TestDatabase target, String sql) {
    target.execute(sql);
    target.server().stop();
    target.server().restart();
  }
}
