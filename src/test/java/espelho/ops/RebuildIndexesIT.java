package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** {@code rebuild_indexes} in a job, and as the tools show it. SQL Server is the stand-in. */
class RebuildIndexesIT extends SchemaFixture {
  private static final String SOURCE =
      """
      CREATE TABLE dbo.Item (Id int PRIMARY KEY, Code nvarchar(20), Qty int);
      CREATE INDEX IX_Qty ON dbo.Item (Qty);
      CREATE TABLE dbo.Note (Id int PRIMARY KEY);
      INSERT INTO dbo.Item VALUES (1, 'secret', 1), (2, 'b', 2);
      """;

  /** An advisory lock makes the build of item_slow last. */
  private static final String TARGET =
      """
      create function slow(int) returns int immutable language plpgsql set search_path = '' as $$
        begin
          if current_query() ~* '^create' then perform pg_advisory_xact_lock_shared(1); end if;
          return $1;
        end $$;
      create table item (id int primary key, code varchar(20), qty int);
      create table note (id int primary key);
      alter table item owner to $ROLE; alter table note owner to $ROLE;
      create unique index item_code on item (code);
      create index item_slow on item (slow(qty));
      create index ix_qty on item (qty);
      """;

  private static final String CODE_DDL =
      "CREATE UNIQUE INDEX \"item_code\" ON \"public\".\"item\" USING btree (code);";

  private static final String HOLD_BUILDS = "select pg_advisory_xact_lock(1)";

  private List<String> original;

  @Test
  void aTableIsNotDoneUntilItsIndexesAreBack() throws SQLException {
    prepare();
    try (Connection held = holding(HOLD_BUILDS);
        RunningCommand job = RunningCommand.start("run", file, "--until-caught-up")) {
      job.awaitOutput("dbo.Item: indexing", "dbo.Note: streaming");
      tsql("INSERT INTO dbo.Note VALUES (1); INSERT INTO dbo.Item VALUES (3, 'c', 3)");
      job.awaitThat(() -> assertThat(target.rows("select from item, note")).hasSize(3));
      command("status")
          .assertDone(
              "indexing", "INCOMPLETE. The index item_slow on public.item", "public.slow(qty)");
      try (RunningCommand cutover = RunningCommand.start("cutover", file)) {
        cutover.awaitOutput("still indexing: public.item");
      }
      assertThat(job.output()).doesNotContain("Caught up");

      held.rollback();

      job.end().assertDone("Caught up", "2 of 2 tables streaming");
      assertThat(indexes()).isEqualTo(original);
    }
  }

  @Test
  void noStopNewSuffixLostStateOrChangedFileLosesAnIndex() {
    prepare();
    stopInTheLoad();
    apply("--only", "indexes").assertFailed("for the job to build the indexes that it dropped");
    command("check").assertDone(CODE_DDL);
    file = pipeline.target("control_schema", "elsewhere").target("commit_record", "off").write();
    command("check").assertRefused("finds no definitions", "item_code on public.item");
    assertThat(indexes()).isEmpty();

    file =
        pipeline
            .target("control_schema", null)
            .target("rebuild_indexes", null)
            .set("group_id_suffix", 2)
            .set("state_dir", folder.resolve("other").toString())
            .withoutTable("dbo.Item")
            .write();
    target.execute("alter table item rename to thing");
    command("run", "--until-caught-up").assertDone();

    target.execute("alter table thing rename to item");
    assertThat(indexes()).isEqualTo(original);
  }

  @Test
  void aTargetRestoredToBeforeItsBuildsIsNeverShownAsDone() throws SQLException {
    prepare();
    Path dump = folder.resolve("dump.sql");
    try (Connection held = holding(HOLD_BUILDS);
        RunningCommand job = RunningCommand.start("run", file, "--until-caught-up")) {
      job.awaitOutput("dbo.Item: indexing", "dbo.Note: streaming");
      target.dump(dump);
      held.rollback();
      job.end().assertDone("Caught up");
    }
    target.restore(dump, target.server());

    // The lock holds the takeover up just after its first marker.
    try (Connection held = holding("select from espelho.commit_record for update");
        RunningCommand job = RunningCommand.start("run", file, "--until-caught-up")) {
      job.awaitOutput("dbo.Note: streaming");
      assertThat(job.output()).contains("dbo.Item: indexing");
      held.rollback();
      job.end().assertDone("Caught up");
    }
    assertThat(indexes()).isEqualTo(original);
  }

  @Test
  void aDuplicateStopsTheJobWithTheDefinitionAndTheNextRunReadsOn() {
    prepare();
    tsql("INSERT INTO dbo.Item VALUES (3, 'secret', 3)");

    String output =
        command("run", "--until-caught-up")
            .assertFailed("Two rows have the same value", CODE_DDL, "1 index to build")
            .output();
    assertThat(output).doesNotContain("secret");
    assertThat(indexes()).hasSize(2);

    tsql("UPDATE dbo.Item SET Code = 'c' WHERE Id = 3");
    command("run", "--until-caught-up").assertDone();
    assertThat(indexes()).isEqualTo(original);
  }

  @Test
  void checkSaysWhenItWouldHelpAndWhyItCannotWork() {
    prepare();
    command("check").assertDone("The load drops the secondary indexes of public.item,");
    file = pipeline.target("rebuild_indexes", null).write();
    command("check")
        .assertDone(
            "\nThe load would maintain the secondary indexes of public.item. If it is large, target.rebuild_indexes: true");
    file = pipeline.tableSetting("dbo.Item", "initial_load", "staged").write();
    assertThat(command("check").assertDone().output()).doesNotContain("rebuild_indexes");

    file =
        pipeline
            .withoutTableSetting("dbo.Item", "initial_load")
            .target("rebuild_indexes", true)
            .write();
    target.execute(
        "alter table item owner to current_user; grant all on item to $ROLE; revoke create on schema public from $ROLE; drop schema espelho");
    command("check")
        .assertRefused(
            "GRANT CREATE ON SCHEMA \"public\"",
            "ALTER TABLE \"public\".\"item\" OWNER TO",
            "rebuild_indexes needs the control_schema espelho");
  }

  private void prepare() {
    source(SOURCE);
    target.execute(TARGET);
    original = indexes();
    file =
        pipeline
            .table("dbo.Item", "Id", "item")
            .table("dbo.Note", "Id", "note")
            .target("rebuild_indexes", true)
            .write();
  }

  private void stopInTheLoad() {
    CompletableFuture<Void> release = new CompletableFuture<>();
    server.beforeEach(
        "(?s)SELECT \\[Id\\], \\[Code\\], \\[Qty\\] FROM \\[dbo\\]\\.\\[Item\\]", release::join);
    try (RunningCommand job = RunningCommand.start("run", file)) {
      job.awaitOutput("dbo.Item: loading");
      job.stop().assertDone("The target is INCOMPLETE: 3 indexes to build");
    } finally {
      release.complete(null);
    }
  }

  private Connection holding(String sql) throws SQLException {
    Connection connection = target.connect();
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
    return connection;
  }
}
