package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.commit.target.CommitTarget;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.PostgresTarget;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.model.CheckFindings;
import espelho.pipeline.registry.PipelineFile;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class InterruptedRunsIT extends QueryFixture {

  /**
   * At the chosen step every connection of the pipeline ends, which is all that the servers see of
   * a kill.
   */
  private static final String STEPS =
      """
      create table step (name text); insert into step values ('none');
      create function at_step(here text, id int) returns boolean stable security definer language plpgsql as $$ begin
        if (select name = here from public.step) then
          perform pg_terminate_backend(pid) from pg_stat_activity where usename = '$ROLE' and pid <> pg_backend_pid();
          perform pg_terminate_backend(pg_backend_pid());
        end if;
        return true; end $$;
      create function on_row() returns trigger language plpgsql as 'begin perform at_step(tg_argv[0], 0); return null; end';
      create function on_drop() returns event_trigger language plpgsql as $$ begin perform at_step('cleaning up', 0); end $$;
      create table src.log (id int, at int); create table evt (id int primary key, at int, v boolean);
      create view src.evt as select id, at, at_step('extracting', id) as v from src.log;
      insert into src.log values (0, 0)
      """;

  @Test
  void aRunKilledAtAnyStepChangesNothingAndIsRepeated() {
    given(STEPS);
    map(
        """
        mode: append, watermark_columns: [at], filter: "at_step('fixing the interval', id)",
        dedup_order_expr: "at_step('deduplicating', id), at desc", quality: {expressions: ["at_step('checking quality', id)"]}""");
    run().assertDone();
    db.execute(
        """
        create trigger written after insert on evt for each row execute function on_row('writing');
        create trigger advanced after update on espelho.ctrl_ingestion_state for each row execute function on_row('advancing');
        create constraint trigger ending after insert on evt initially deferred for each row execute function on_row('committing');
        create event trigger dropping on sql_drop execute function on_drop()
        """);
    int id = 0;
    for (String step :
        List.of(
            "fixing the interval",
            "extracting",
            "deduplicating",
            "checking quality",
            "writing",
            "advancing",
            "committing",
            "cleaning up")) {
      id++;
      db.execute(
          "insert into src.log values (%1$s, %1$s0), (%1$s, %1$s1); update step set name = '%2$s'"
              .formatted(id, step));
      run().assertFailed();
      int published = step.equals("cleaning up") ? id : id - 1;
      expect(
          "select count(*) - 1, max(id), '" + step + "' from evt",
          published + "|" + published + "|" + step);
      expectWatermark(published == 0 ? "0" : published + "1");

      db.execute("update step set name = 'none'");
      run().assertDone();
      expect("select count(*) - 1, max(at) from evt", id + "|" + id + "1");
      expectNoStaging();
    }
    expect(
        "select status, count(*) from espelho.ctrl_ingestion_runs group by 1 order by 1",
        "abandoned|7",
        "succeeded|10");
  }

  @Test
  void aLiveRunKeepsOthersOutAndAKilledProcessLeavesNothingInTheWay() throws Exception {
    givenEvents("id int");
    db.execute("insert into src.evt values (1), (2)");
    map("watermark_columns: [id]");
    try (Connection blocker = db.connect();
        Statement statement = blocker.createStatement()) {
      statement.execute("begin; lock evt in share mode");
      ProcessBuilder command = EspelhoLauncher.command("run", pipeline.write());
      command.environment().put("ESPELHO_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
      Process process = command.redirectErrorStream(true).start();
      try {
        await()
            .atMost(Duration.ofSeconds(60))
            .untilAsserted(
                () ->
                    expect(
                        "select count(*) from pg_locks where not granted and relation = 'evt'::regclass",
                        "1"));
        run(QueryPassOptions.Goal.CHECK).assertRefused("Another copy is already running");
        PipelineSettings read =
            PipelineFile.read(Path.of(pipeline.write()), new CheckFindings()).orElseThrow();
        assertThat(
                PostgresTargetCheck.run(read.postgres(), read.tables(), new CheckFindings())
                    .lockHolder())
            .as("what turns the main job away")
            .isPresent();
      } finally {
        process.destroyForcibly().waitFor();
      }
    }
    expect("select count(*) from pg_tables where tablename like 'staging%'", "1");

    run().assertDone("2 inserted");
    expectNoStaging();
    expect(
        "select status from espelho.ctrl_ingestion_runs order by started_at",
        "abandoned",
        "succeeded");
  }

  @Test
  void theMainJobKeepsARunOut() {
    givenEvents("id int");
    map("");
    PipelineSettings read =
        PipelineFile.read(Path.of(pipeline.write()), new CheckFindings()).orElseThrow();
    CommitTarget main =
        new PostgresTarget(
            read.postgres(),
            PostgresTargetCheck.run(read.postgres(), read.tables(), new CheckFindings()).bindings(),
            "main",
            null);
    main.acquire("owner");
    try {
      run().assertRefused("Another copy is already writing");
    } finally {
      main.release();
    }
  }
}
