package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a query source does about a target that is not as its last pass left it. */
class QueryOwnershipIT extends QueryFixture {
  private static final String DAYS =
      "execution: {window: {column: at, start: '2026-01-01', end: '2026-01-03', interval: 1 day}}";

  @ParameterizedTest
  @ValueSource(strings = {"auto", "off"})
  void aPipelineDoesNotResumeOnATableThatAnotherHasLoaded(String record) {
    events("watermark_columns: [id]");
    pipeline.target("commit_record", record);
    run().assertDone();
    expect("select to_regclass('espelho.table_claims') is null", record.equals("off") ? "t" : "f");

    pipeline.set("name", "second").set("state_dir", folder.resolve("second").toString());
    pipeline.tableSetting("src.evt", "filter", "id > 1");
    run().assertDone("takes public.evt over from pipeline test");
    assertThat(run().assertDone().output()).doesNotContain("over from");

    pipeline.set("name", "test").set("state_dir", pipeline.stateDir().toString());
    run().assertRefused("pipeline second", "load_suffix", "--trust-target");
    command("check", "--trust-target").assertDone();
    run().assertRefused("pipeline second");
    db.execute("insert into evt values (77)");
    pipeline.tableSetting("src.evt", "load_suffix", "2");
    run().assertDone();
    expectIds(2);

    pipeline.set("name", "second").tableSetting("src.evt", "load_suffix", "1");
    run().assertRefused("pipeline test");
    command("run", "--trust-target").assertDone();
    run().assertDone();
  }

  @ParameterizedTest
  @ValueSource(strings = {"watermark_columns: [id]", DAYS})
  void aTableThatWasReplacedIsReadAgainEvenAfterAFailedPass(String settings) {
    events(settings);
    run().assertDone();
    db.execute(
        "alter table evt rename to former; create table evt (like former including all); alter table evt add constraint closed check (id < 0)");
    run().assertFailed("public.evt is not the table that was loaded");
    db.execute("alter table evt drop constraint closed");
    run().assertDone();
    expectIds(1, 2);

    db.execute("drop table evt; create table evt (like former including all)");
    command("run", "--trust-target").assertDone();
    run().assertDone();
    expect("select id from evt where id = 1");
  }

  @Test
  void aTruncatedTableStaysFlaggedUntilACleanVerifyOrAReload() {
    given(
        """
        create table src.evt (id int primary key); insert into src.evt values (1), (2);
        create table evt (id int primary key) partition by list (id); create table evt_all partition of evt default""");
    map("watermark_columns: [id]");
    run().assertDone();
    db.execute("truncate evt_all");
    command("status").assertDone("public.evt was truncated");
    run().assertDone("public.evt was truncated");
    expectIds(2);
    command("verify").assertEnded(3);
    command("status").assertDone("public.evt was truncated");
    command("verify", "--repair").assertDone();
    assertThat(command("status").output()).doesNotContain("truncated");

    db.execute("truncate evt");
    run().assertDone("was truncated");
    pipeline.tableSetting("src.evt", "load_suffix", "2");
    run().assertDone();
    assertThat(command("status").output()).doesNotContain("truncated");
  }

  @Test
  void anotherKeyOrZoneIsRefusedWhereEarlierRowsStay() {
    given(
        """
        create table src.evt (id int, code int, at timestamp); insert into src.evt values (1, 5, '2026-01-01');
        create table evt (id int primary key, code int unique, at timestamptz)""");
    map("watermark_columns: [id]");
    run().assertDone();

    pipeline.tableSetting("src.evt", "primary_key", "code");
    run().assertRefused("primary_key", "load_suffix");
    command("run", "--trust-target").assertDone();
    pipeline.set("source_time_zone", "Etc/UTC");
    run().assertDone();
    pipeline.set("source_time_zone", "-03:00");
    run().assertRefused("source_time_zone", "load_suffix");
    pipeline.tableSetting("src.evt", "load_suffix", "2");
    run().assertDone();
    expect("select extract(hour from at at time zone 'UTC')::int from evt", "3");

    pipeline.withoutTable("src.evt").set("source_time_zone", "UTC");
    map("mode: full_refresh, load_suffix: '2'");
    run().assertDone();
  }

  @Test
  void aZoneThatNoColumnDependsOnMayChange() {
    events("watermark_columns: [id]");
    run().assertDone();
    pipeline.set("source_time_zone", "-03:00");
    run().assertDone();
  }

  @Test
  void aColumnThatEarlierRowsLackStaysFlagged() {
    events("mode: append, watermark_columns: [id], exclude_columns: [at]");
    run().assertDone();
    pipeline.tableSetting("src.evt", "exclude_columns", List.of());
    run().assertDone("lack the values of at");
    command("check").assertDone("lack the values of at");
    command("status").assertDone("lack the values of at");
  }

  @Test
  void theControlTablesOfTheFirstReleaseResumeFromTheirWatermark() {
    events("watermark_columns: [id]");
    run().assertDone();
    asTheFirstReleaseLeftIt();
    db.execute("delete from evt where id = 1; insert into src.evt values (3)");
    pipeline.set("state_dir", folder.resolve("fresh").toString());

    assertThat(run().assertDone().output()).doesNotContain("read again", "truncated", "over from");
    expectIds(2, 3);

    asTheFirstReleaseLeftIt();
    pipeline.set("name", "second").set("state_dir", folder.resolve("second").toString());
    run().assertDone("over from pipeline test");
    pipeline.set("name", "test");
    run().assertRefused("pipeline second");
  }

  @Test
  void checkAndStatusSayWhetherTheRecordIsKept() {
    events("watermark_columns: [id]");
    command("check").assertDone("The commit record is kept");
    run().assertDone();
    command("status").assertDone("The commit record is kept");

    db.execute("revoke all on espelho.table_claims from $ROLE");
    command("check").assertDone("The commit record is not kept", "GRANT SELECT");
    command("status").assertDone("The commit record is not kept", "GRANT SELECT");
    pipeline.target("commit_record", "required");
    run().assertRefused("commit_record", "GRANT SELECT");
  }

  private void events(String settings) {
    givenEvents("id int, at date");
    db.execute("insert into src.evt values (1, '2026-01-01'), (2, '2026-01-02')");
    map(settings);
  }

  private void asTheFirstReleaseLeftIt() {
    db.execute(
        "drop table espelho.ctrl_ingestion_targets, espelho.table_claims, espelho.commit_record");
  }

  private FinishedCommand command(String name, String... flags) {
    return RunningCommand.start(
            Stream.concat(Stream.of(name, pipeline.write()), Stream.of(flags))
                .toArray(String[]::new))
        .end();
  }
}
