package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.SecretRotation;
import espelho.lab.CapturedLog;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each server gets a new password and drops its sessions, and only later does the file change. */
class PasswordRotationIT {
  private static final String ROTATED = "Rotated-Pa55word";
  private static final String TABLE = "create table item (id int primary key);";

  @TempDir Path folder;
  @AutoClose private final CapturedLog log = new CapturedLog(SecretRotation.class.getName());

  @Test
  void aStreamOutlastsARotationAtEachEndAndACheckDoesNotWait() {
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database shop = server.createDatabase("shop");
      Table item = shop.table("dbo", "item").column("id", "int").primaryKey("id").create();
      shop.cdc().enable(item);
      insert(shop, item, 1);
      TestDatabase target = PostgresServer.shared().createDatabase(TABLE);
      PipelineYaml pipeline =
          RunningCommand.pipeline(folder).from(server, shop).to(target).table(item, "item");

      try (RunningCommand job = RunningCommand.start("run", pipeline.write())) {
        awaitRows(job, target, 1);
        rotate(target);
        insert(shop, item, 2);
        awaitRefusal(job, "PostgreSQL");
        RunningCommand.start("check", pipeline.write()).end().assertRefused("target.password");
        pipeline.secret("target-password", ROTATED);
        awaitRows(job, target, 2);

        server.execute(
            "master",
            "ALTER LOGIN " + SqlServerStandIn.USER + " WITH PASSWORD = '" + ROTATED + "'");
        server.cutConnections();
        insert(shop, item, 3);
        awaitRefusal(job, "SQL Server");
        RunningCommand.start("check", pipeline.write()).end().assertRefused("source.password");
        pipeline.secret("source-password", ROTATED);
        awaitRows(job, target, 3);
        job.stop().assertDone();
      }
      assertThat(log.text())
          .containsPattern("PostgreSQL at \\S+ accepted")
          .containsPattern("SQL Server at \\S+ accepted")
          .doesNotContain(ROTATED, target.password(), SqlServerStandIn.PASSWORD);
    }
  }

  @Test
  void repeatedPassesOutlastARotationAtTheirSource() {
    TestDatabase source =
        PostgresServer.shared().createDatabase(TABLE + "insert into item values (1)");
    TestDatabase target =
        PostgresServer.shared().createDatabase(TABLE + "create schema espelho authorization $ROLE");
    PipelineYaml pipeline = new PipelineYaml("test", folder).set("parallelism", 1).to(target);
    pipeline
        .source("type", "query")
        .source("url", source.jdbcUrl())
        .source("user", source.user())
        .source("password", pipeline.secret("source-password", source.password()))
        .table("public.item", "id", "item");

    try (RunningCommand job = RunningCommand.start("run", pipeline.write(), "--every", "1s")) {
      awaitRows(job, target, 1);
      rotate(source);
      source.execute("insert into item values (2)");
      awaitRefusal(job, "PostgreSQL");
      pipeline.secret("source-password", ROTATED);
      awaitRows(job, target, 2);

      // The wait is longer than a stop may take.
      long waits = log.lines().size();
      source.execute("alter role $ROLE password 'Never-in-the-file'");
      job.awaitThat(
          () ->
              assertThat(log.lines().stream().skip(waits))
                  .anyMatch(line -> line.contains("no longer works")));
      job.stop().assertDone("Stopped");
    }
  }

  private void awaitRefusal(RunningCommand job, String server) {
    job.awaitThat(() -> assertThat(log.text()).contains("The login to " + server));
  }

  private static void awaitRows(RunningCommand job, TestDatabase target, int rows) {
    job.awaitThat(() -> assertThat(target.rows("table item")).hasSize(rows));
  }

  private static void rotate(TestDatabase database) {
    database.execute("alter role $ROLE password '" + ROTATED + "'");
    database.rows("select pg_terminate_backend(pid) from pg_stat_activity where usename = '$ROLE'");
  }

  private static void insert(Database shop, Table item, int id) {
    shop.transaction(transaction -> transaction.insert(item, id));
    shop.cdc().scan();
  }
}
