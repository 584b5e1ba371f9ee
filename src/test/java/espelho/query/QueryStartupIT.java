package espelho.query;

import java.util.List;
import org.junit.jupiter.api.Test;

class QueryStartupIT extends QueryFixture {

  @Test
  void everyProblemIsListedAtOnceAndNothingChanges() {
    given(
        """
        drop schema espelho;
        create table src.evt (id int, v float8, at date, n int); create table evt (id int primary key, v float8, at date, needed int not null);
        create table src.code (id int, is_active boolean); create table code (id int primary key, is_active boolean);
        create table src.slow (id int, at timestamp); create table slow (like src.slow, primary key (id)); create table item (id int primary key)
        """);
    map(
        """
        watermark_columns: [v, att], filter: 'nope > 1', dedup_order_expr: 'at DESCENDING', exclude_columns: [cpf],
        quality: {not_null: [totl], accepted_values: {n: [one]}, expressions: ['v + 1']}""");
    map("src.code", "id", "mode: snapshot_reconcile_soft_delete");
    map(
        "src.slow",
        "id",
        "watermark_columns: [at], overlap: 5, execution: {window: {start: '2026-01-01', end: '2026-01-02', interval: 1 hour, label_format: '%F'}}");
    map("src.item", "id", "");

    run()
        .assertRefused(
            "CREATE SCHEMA \"espelho\"",
            "float8, which cannot be used for watermark_columns",
            "Column att of src.evt",
            "column \"nope\" does not exist",
            "dedup_order_expr of public.evt is refused",
            "has no column cpf",
            "fills public.evt.needed",
            "names totl",
            "accepted_values for n",
            "\"v + 1\" of public.evt is refused",
            "ADD \"deleted_at\" timestamptz",
            "fills itself",
            "Give a length of time",
            "would be labelled 2026-01-01",
            "no table or view src.item");
    expect("select nspname from pg_namespace where nspname = 'espelho'");
  }

  @Test
  void theControlSchemaIsMadeIfTheRoleMayAndAnUnknownFormatIsRefused() {
    givenEvents("id int");
    db.execute("drop schema espelho; grant create on database $ROLE to $ROLE");
    map("");
    run(QueryPassOptions.Goal.CHECK).assertDone();
    expect("select nspname from pg_namespace where nspname = 'espelho'");
    run().assertDone();

    db.execute("update espelho.ctrl_ingestion_format set version = 2");
    run().assertRefused("format [2], and this release knows 1");
  }

  @Test
  void aSourceThatCannotBeReachedIsExplainedInItsOwnSettings() {
    givenEvents("id int");
    map("");
    pipeline.source("password", pipeline.secret("wrong", "wrong"));
    run().assertRefused("Check source.user and source.password");
    pipeline.source("url", "jdbc:sqlserver://127.0.0.1;encrypt=false");
    run().assertRefused("source.url is not complete");
  }

  @Test
  void onlyABareNumberCountsAsAColumnsPosition() {
    givenEvents("id int, code text");
    for (String order :
        List.of(
            "substring(code, 1, 4) desc",
            "code = 'a, 1, (', id",
            "array[id, 1, abs(2)], id -- was code, 2")) {
      map("dedup_order_expr: \"" + order + "\"");
      run(QueryPassOptions.Goal.CHECK).assertDone();
    }
    for (String order : List.of("1", "lower(code), 2 desc", "code = '(', 1, code = ')'")) {
      map("dedup_order_expr: \"" + order + "\"");
      run(QueryPassOptions.Goal.CHECK).assertRefused("orders by a column's position");
    }
  }
}
