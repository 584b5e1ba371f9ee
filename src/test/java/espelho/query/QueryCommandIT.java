package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.CommandResult;
import espelho.lab.flink.ClusterOptions;
import espelho.lab.flink.FlinkCluster;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;

class QueryCommandIT extends QueryFixture {

  @Test
  void everyRepeatsThroughAFailureUntilStopped() {
    givenEvents("id int, v int");
    db.execute("insert into src.evt values (1, null)");
    map("watermark_columns: [id], quality: {not_null: [v]}");
    RunningCommand.start("check", pipeline.write())
        .end()
        .assertDone("is ready", "An increasing id sees no updates");
    RunningCommand.start("run", pipeline.write(), "--dry-run")
        .end()
        .assertDone("upsert of all rows");
    RunningCommand.start("run", pipeline.write(), "--every", "1s", "--until-caught-up")
        .end()
        .assertRefused("--every takes no other flag");
    expect("select tablename from pg_tables where schemaname = 'espelho'");

    try (RunningCommand run = RunningCommand.start("run", pipeline.write(), "--every", "700ms")) {
      run.awaitOutput("public.evt failed");
      db.execute("update src.evt set v = 1");
      run.awaitThat(() -> expectIds(1));
      db.execute("insert into src.evt values (2, 2)");
      run.awaitThat(() -> expectIds(1, 2));
      assertThat(run.stop().assertDone("Stopped").output())
          .containsOnlyOnce("No watermark sees deletes");
    }
    expectNoStaging();
  }

  @Test
  void stoppingCancelsAReadThatWaitsForTheSource() throws Exception {
    given(
        "create view src.evt as select 1 as id from pg_advisory_lock_shared(1); create table evt (id int primary key)");
    map("mode: full_refresh");
    try (Connection gate = db.connect();
        Statement statement = gate.createStatement()) {
      statement.execute("select pg_advisory_lock(1)");
      try (RunningCommand run =
          RunningCommand.start("run", pipeline.write(), "--until-caught-up")) {
        run.awaitThat(
            () ->
                expect(
                    "select count(*) from pg_stat_activity where datname = '$ROLE' and wait_event = 'advisory'",
                    "1"));
        run.stop().assertFailed("Stopped before the pass was complete");
      }
    }
    expect("select status, error from espelho.ctrl_ingestion_runs", "failed|The run was stopped.");
    expectNoStaging();
  }

  @Test
  void flinkRunDrivesSeveralJobsOnACluster() {
    givenEvents("id int, at date");
    db.execute("insert into src.evt select n, date '2026-01-01' + n from generate_series(0, 19) n");
    map(
        "execution: {window: {column: at, start: '2026-01-01', end: '2026-01-21', interval: 1 day}}");
    pipeline.source("password", "${env:SOURCE_PASSWORD}");
    try (FlinkCluster cluster =
        FlinkCluster.session(
            ClusterOptions.DEFAULT.withVariable("SOURCE_PASSWORD", db.password()))) {
      CommandResult outcome = cluster.run(List.of(), "run", pipeline.write());

      assertThat(outcome.output()).contains("20 of 20 windows published");
      assertThat(outcome.status()).isZero();
      assertThat(cluster.rest().jobs()).hasSize(2);
      assertThat(
              outcome.output() + cluster.jobManager().log() + cluster.taskManagers().get(0).log())
          .doesNotContain(db.password());
    }
    expect("select count(*) from evt", "20");
  }
}
