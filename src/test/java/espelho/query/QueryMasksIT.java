package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import espelho.query.QueryPassOptions.Goal;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Masks of tables that are read by query. */
class QueryMasksIT extends QueryFixture {
  private static final String KEY = "a-key-of-at-least-32-bytes-for-masks";
  private static final String QUARANTINE = "select row_data from espelho.ctrl_ingestion_quarantine";
  private static final QueryPassOptions TRUSTED = new QueryPassOptions(Goal.RUN, false, null, true);

  private void people(String moreInTarget) {
    given(
        """
        create table src.evt (id text primary key, at date, v text);
        create table evt (id text, at date, v text, %s);
        insert into src.evt values ('one', '2026-01-01', 'secret'), ('two', '2026-01-02', 'private')"""
            .formatted(moreInTarget));
    useKey(KEY);
  }

  private void useKey(String key) {
    pipeline.set("mask_key", pipeline.secret("mask-key", key));
  }

  private FinishedCommand command(String name, String... flags) {
    return RunningCommand.start(
            Stream.concat(Stream.of(name, pipeline.write()), Stream.of(flags))
                .toArray(String[]::new))
        .end();
  }

  @Test
  void aHashIsThatOfTheTextThatATextColumnGets() {
    String columns = "id text primary key, n text, at text, tags text, b text, f text";
    given(
        """
        create extension pgcrypto;
        create table src.evt (id int primary key, n numeric, at timestamptz, tags int[], b bool, f float4);
        insert into src.evt values (1, 1.50, '2026-01-01 10:00+03', '{1,NULL}', true, 0.1), (2, null, 'infinity', '{}', null, null);
        create view src.plain as table src.evt; grant select on src.plain to public;
        create table evt (%1$s); create table plain (%1$s)"""
            .formatted(columns));
    useKey(KEY);
    map("src.plain", "id", "mode: full_refresh");
    map("mode: full_refresh, masks: {ID: hash, n: hash, at: hash, tags: hash, b: hash, f: hash}");
    run().assertDone();

    String hashed =
        "id, n, at, tags, b, f"
            .replaceAll("\\w+", "encode(hmac($0, '" + KEY + "', 'sha256'), 'hex')");
    assertThat(db.rows("table evt"))
        .containsExactlyInAnyOrderElementsOf(db.rows("select " + hashed + " from plain"));

    command("verify").assertDone("Equal: 4 rows");
    db.execute("update evt set n = 'wrong'");
    command("verify", "--repair").assertDone("Repaired 2 rows");
    assertThat(db.rows("table evt"))
        .containsExactlyInAnyOrderElementsOf(db.rows("select " + hashed + " from plain"));
  }

  @Test
  void aColumnThatCannotHoldItsMaskIsRefused() {
    given(
        """
        create table src.evt (id int, card varchar(20), pin int);
        create table evt (id int primary key, card varchar(19), pin int)""");
    map("masks: {card: {keep_last: 4}, pin: redact}");

    command("check").assertRefused("writes up to 20 characters", "writes text, but its type is");
  }

  @Test
  void rulesAndQuarantineSeeOnlyMaskedValuesEvenOfColumnsThatTheTargetLacks() {
    given(
        """
        create table src.evt (id int, card text, salary int, other text);
        create table evt (id int primary key, "Kept" text, "kept" text);
        insert into src.evt values (1, '4000123', 777, 'shown'), (2, '4000999', 777, 'shown')""");
    map(
        """
        columns: {card: '"Kept"', other: '"kept"'}, masks: {card: {keep_last: 3}, salary: redact},
        quality: {not_null: [salary], accepted_values: {'"Kept"': ['****123']}, on_fail: quarantine}""");
    run().assertDone("1 quarantined");

    expect("table evt", "1|****123|shown");
    expect(
        QUARANTINE,
        "{\"id\": \"2\", \"Kept\": \"****999\", \"kept\": \"shown\", \"salary\": \"***\"}");
  }

  @Test
  void refusesAMaskedWatermarkOrWindow() {
    people("primary key (id)");
    db.execute("alter table evt alter at type text");
    map("watermark_columns: [at], masks: {at: hash}");
    run().assertRefused("is masked, and cannot be used for watermark_columns");
    map(
        "masks: {at: hash}, execution: {window: {column: at, start: 2026-01-01, end: 2026-01-03, interval: 1 day}}");
    run().assertRefused("is masked, and cannot be used for a window");
  }

  @ParameterizedTest
  @ValueSource(strings = {"mode: full_refresh", "watermark_columns: [at]"})
  void changedMasksNeedANewSuffixWhichLeavesNoClearValue(String mode) {
    people("primary key (id)");
    map(mode);
    run().assertDone();
    String ruled = mode + ", quality: {expressions: [at < '2026-01-02'], on_fail: quarantine}";
    map(ruled);
    run().assertDone("1 quarantined");

    map(mode + ", masks: {v: redact}");
    run(TRUSTED).assertRefused("The setting masks has changed", "load_suffix");
    run(Goal.REPLAY_QUARANTINE).assertRefused("The setting masks has changed");
    map(mode + ", masks: {v: redact}, load_suffix: b");
    run(Goal.REPLAY_QUARANTINE).assertFailed("quarantined under other masks");
    command("verify", "--repair").assertRefused("The setting masks has changed");
    expect("select v from evt order by id", "secret", "private");

    map(ruled + ", masks: {v: redact}, load_suffix: b");
    run().assertDone("1 quarantined");
    expect("select v from evt", "***");
    assertThat(db.rows(QUARANTINE)).singleElement().asString().contains("***");

    map(mode + ", load_suffix: b");
    run().assertRefused("The setting masks has changed");
  }

  @Test
  void aChangedKeyNeedsANewSuffixAndReplacesTheHashedKeys() {
    people("primary key (id)");
    map("masks: {id: hash}");
    run().assertDone();
    useKey(KEY + "2");
    run().assertRefused("The setting mask_key has changed");
    map("masks: {id: hash}, load_suffix: b");
    run().assertDone("2 inserted, 0 updated, 2 deleted");
  }

  @Test
  void rowsThatALoadKeepsMustBeMaskedAndStayRecognizable() {
    people("w text");
    String append = "mode: append, watermark_columns: [at]";
    map(append);
    run().assertDone();

    map(append + ", masks: {id: hash}, load_suffix: b");
    run().assertRefused("would add them again");
    map(append + ", masks: {v: redact}, load_suffix: b");
    run(TRUSTED).assertRefused("has rows without the mask of v");
    mapKeyless(append + ", masks: {v: redact}, load_suffix: b");
    db.execute("update evt set v = '***'");
    run().assertRefused("would add them again");
    run(TRUSTED).assertDone("2 read, 0 inserted", "stay as they are");

    db.execute("alter table src.evt add w text default 'new'");
    mapKeyless(append + ", masks: {v: redact, w: hash}, load_suffix: c");
    run().assertDone("2 read, 0 inserted");

    mapKeyless(append + ", masks: {v: hash}, load_suffix: d");
    db.execute("delete from evt");
    run().assertDone("2 inserted");
  }

  @Test
  void controlTablesOfEarlierReleasesAndOtherOwnersGainTheMasks() {
    people("primary key (id)");
    map("watermark_columns: [at]");
    run().assertDone();
    expect(
        "select to_regclass('espelho.ctrl_ingestion_masks'), format from espelho.ctrl_ingestion_targets",
        "NULL|1");
    db.execute(
        """
        create role $ROLE_other; reassign owned by $ROLE to $ROLE_other;
        grant usage, create on schema espelho to $ROLE; grant select, insert, update, delete on all tables in schema espelho to $ROLE""");

    map("watermark_columns: [at], masks: {v: redact}, load_suffix: b");
    run().assertDone("2 updated");
    expect(
        """
        select version, format, masks, has_table_privilege('%s_other', 'espelho.ctrl_ingestion_masks', 'insert')
        from espelho.ctrl_ingestion_format, espelho.ctrl_ingestion_targets, espelho.ctrl_ingestion_masks"""
            .formatted(db.user()),
        "1|2|v: redact|t");

    db.execute("delete from espelho.ctrl_ingestion_masks");
    map("watermark_columns: [at], load_suffix: b");
    run().assertRefused("The setting masks has changed");

    // Release 0.1.0 recorded only the mark.
    db.execute("drop table espelho.ctrl_ingestion_masks, espelho.ctrl_ingestion_targets");
    map("watermark_columns: [at], masks: {v: hash}, load_suffix: b");
    run().assertRefused("The setting masks has changed");
    db.execute("delete from espelho.ctrl_ingestion_state");
    run().assertRefused("has rows without the mask of v");
  }
}
