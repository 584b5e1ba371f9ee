package espelho.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A PostgreSQL source's values, judged by the server's own text of the source and the target. */
class PostgresValuesIT extends QueryFixture {
  private static final String TYPES =
      """
      create extension citext; create extension hstore;
      create type mood as enum ('NULL', 'a,"b'); create domain cents as numeric(12, 2);
      create type parcel as (n numeric, note text, sizes int[], doc jsonb, day date);
      create domain ints as int[]; create domain boxes as box[]; create domain docs as jsonb[];
      create type src.price as (amount numeric, at timestamp); create type price as (amount numeric(5, 2), at timestamp);
      """;

  /** Each of these would change the text of some value, or how it is parsed. */
  private static final String HOSTILE_SETTINGS =
      """
      alter role $ROLE set datestyle = 'SQL, DMY'; alter role $ROLE set intervalstyle = sql_standard;
      alter role $ROLE set extra_float_digits = -3; alter role $ROLE set bytea_output = escape;
      alter role $ROLE set timezone = 'Asia/Kolkata'; alter role $ROLE set array_nulls = off;
      alter role $ROLE set xmloption = document; alter role $ROLE set standard_conforming_strings = off;
      """;

  /** A column, and two of its values in SQL. */
  private record Sample(String name, String type, String value, String neighbour) {}

  /** A value in SQL, the target's type, and the text that the target must or must not get. */
  private record Conversion(String source, String value, String target, String text) {}

  @Test
  void everyTypeAndItsArraySurviveARunARepairAndQuarantine() throws IOException {
    List<Sample> samples = samples();
    String columns = list(samples, it -> it.name() + " " + it.type());
    given(
        TYPES
            + HOSTILE_SETTINGS
            + "create table src.evt (id int, %s); create table evt (like src.evt, primary key (id));"
                .formatted(columns)
            + "insert into src.evt values (1, %s), (2, %s); insert into src.evt values (3)"
                .formatted(list(samples, Sample::value), list(samples, Sample::neighbour)));
    map("mode: full_refresh");
    run().assertDone("3 inserted");
    assertSameText(samples);
    verify().assertDone("Equal");

    // The two rows trade keys, which gives each column its neighbouring value.
    db.execute(
        "update evt set id = id + 10 where id < 3; update evt set id = 13 - id where id > 10");
    String names = list(samples, Sample::name);
    verify().assertEnded(3, "id=1  in " + names + "\n", "id=2  in " + names + "\n");
    verify("--repair").assertDone("Repaired 2 rows");
    assertSameText(samples);

    db.execute("delete from evt");
    map("mode: full_refresh, quality: {on_fail: quarantine, expressions: ['id < 0']}");
    run().assertDone("3 quarantined");
    map("mode: full_refresh, quality: {on_fail: quarantine, expressions: ['id > 0']}");
    run(QueryPassOptions.Goal.REPLAY_QUARANTINE).assertDone("3 inserted");
    assertSameText(samples);
    run().assertDone("0 inserted, 0 updated");
  }

  @Test
  void arraysAreConvertedToTheTargetsType() {
    List<Conversion> conversions =
        List.of(
            new Conversion("int[]", "[0:1]={1,NULL}", "bigint[]", "[0:1]={1,NULL}"),
            new Conversion("numeric[]", "{1.5,NaN}", "numeric(5,2)[]", "{1.50,NaN}"),
            new Conversion("float8[]", "{0.1234567891}", "real[]", "{0.12345679}"),
            new Conversion("bool[]", "{t,f}", "int[]", "{1,0}"),
            new Conversion("money[]", "{1234.5}", "numeric[]", "{1234.50}"),
            new Conversion(
                "timestamp[]",
                "{2026-07-01 12:00}",
                "timestamptz[]",
                "{\"2026-07-01 16:00:00+00\"}"),
            new Conversion("int2vector", "1 2", "int2[]", "[0:1]={1,2}"),
            new Conversion("text[]", "{AP8=}", "bytea[]", "{\"\\\\x00ff\"}"),
            new Conversion(
                "ints[]", "{\"[0:0]={1}\",\"[0:0]={2}\"}", "int[]", "[1:2][0:0]={{1},{2}}"),
            new Conversion("int[]", "{{1,2},{3,4}}", "ints[]", "{\"{1,2}\",\"{3,4}\"}"),
            new Conversion("src.price[]", "{\"(1.5,)\"}", "price[]", "{\"(1.50,)\"}"),
            new Conversion("daterange", "[2026-01-01,)", "tsrange", "[\"2026-01-01 00:00:00\",)"),
            new Conversion(
                "jsonb[]",
                "{\"null\",NULL,\"\\\"1\\\"\"}",
                "text[]",
                "{\"null\",NULL,\"\\\"1\\\"\"}"),
            new Conversion("int[]", "{{1},{2}}", "jsonb[]", "{{1},{2}}"),
            // Replicas that release 0.1.0 loaded hold the rest in these forms.
            new Conversion("int[]", "{{1,NULL}}", "jsonb", "[[1, null]]"),
            new Conversion("text[]", "{a,\"b c\"}", "text", "[\"a\",\"b c\"]"),
            new Conversion("src.price[]", "{\"(1,)\"}", "json", "[{\"amount\":1,\"at\":null}]"),
            new Conversion(
                "src.price[]",
                "{\"(1,)\",NULL}",
                "jsonb[]",
                "{\"{\\\"at\\\": null, \\\"amount\\\": 1}\",NULL}"),
            new Conversion("ints[]", "{\"{1}\",\"{}\"}", "jsonb[]", "{[1],[]}"),
            new Conversion(
                "timestamptz[]", "{2026-01-01Z}", "text[]", "{2026-01-01T00:00:00+00:00}"),
            new Conversion("float8[]", "{1,1e30}", "text[]", "{1,1e+30}"),
            new Conversion("char(2)[]", "{a}", "text[]", "{\"a \"}"),
            new Conversion("jsonb", "[1, 2]", "int[]", "{1,2}"));
    Function<Conversion, String> name = it -> "c" + conversions.indexOf(it);
    given(
        TYPES
            + "create table src.evt (id int, %s); create table evt (id int primary key, %s); insert into src.evt values (1, %s)"
                .formatted(
                    list(conversions, it -> name.apply(it) + " " + it.source()),
                    list(conversions, it -> name.apply(it) + " " + it.target()),
                    list(conversions, it -> literal(it.value()))));
    pipeline.set("source_time_zone", "America/New_York");
    map("mode: full_refresh");
    run().assertDone();
    conversions.forEach(it -> expect("select " + name.apply(it) + " from evt", it.text()));
    verify()
        .assertDone(
            "Equal",
            "c2 is real[], so the source's numbers were rounded",
            "c14 holds arrays as JSON");
  }

  @Test
  void aValueThatItsColumnWouldAlterFailsTheRunAndIsUnfitForVerify() {
    List<Conversion> losses =
        List.of(
            new Conversion("numeric[]", "{1.234}", "numeric(5,2)[]", "{1.23}"),
            new Conversion(
                "timestamp[]",
                "{2026-01-01 00:00:00.5}",
                "timestamp(0)[]",
                "{2026-01-01 00:00:01}"),
            new Conversion("ints[]", "{\"{1}\",\"[0:0]={2}\"}", "int[]", "{{1},{2}}"),
            new Conversion("interval", "1 day 02:00", "interval day", "1 day"),
            new Conversion("interval[]", "{13 mons}", "interval year[]", "{1 year}"),
            new Conversion("varbit", "1011", "bit(3)", "101"),
            new Conversion("varbit[]", "{1011}", "varbit(3)[]", "{101}"),
            new Conversion("src.price", "(1.234,)", "price", "(1.23,)"),
            new Conversion("src.price[]", "{\"(1.234,)\"}", "price[]", "{\"(1.23,)\"}"),
            new Conversion("tsrange", "[2026-01-01 12:00,)", "daterange", "[2026-01-01,)"),
            new Conversion("tsrange", "[2026-01-01 12:00,)", "tstzrange", "[2026-01-01 12:00Z,)"));
    given(TYPES);
    pipeline.set("source_time_zone", "America/New_York");
    for (int i = 0; i < losses.size(); i++) {
      db.execute(
          "create table src.t%1$s (id int, c%1$s %2$s); create table t%1$s (id int primary key, c%1$s %3$s); insert into src.t%1$s values (1)"
              .formatted(i, losses.get(i).source(), losses.get(i).target()));
      map("src.t" + i, "id", "mode: full_refresh");
    }
    run().assertDone();
    for (int i = 0; i < losses.size(); i++) {
      db.execute(
          "update src.t%1$s set c%1$s = %2$s; update t%1$s set c%1$s = %3$s"
              .formatted(i, literal(losses.get(i).value()), literal(losses.get(i).text())));
    }

    String[] columns =
        losses.stream().map(it -> "column c" + losses.indexOf(it) + " (").toArray(String[]::new);
    assertThat(run().assertFailed(columns).output()).doesNotContain("1.234", "1011");
    assertThat(verify("--repair").assertEnded(3, columns).output().lines())
        .filteredOn(line -> line.matches(" *unfit +id=1"))
        .hasSize(losses.size());
  }

  @Test
  void aCompositeOfNullsIsNotNullForQualityRules() {
    given(
        TYPES
            + "create table src.evt (id int, p price); create table evt (like src.evt, primary key (id));"
            + "insert into src.evt values (1, '(,)'), (2, '(1,)'), (3, '(1,)')");
    map("quality: {on_fail: quarantine, not_null: [p], max_null_ratio: {p: 0}, unique_key: [p]}");
    run().assertDone("2 quarantined");
    expect("select * from evt", "1|(,)");
  }

  @Test
  void anArrayIsRefusedAsAKey() {
    givenEvents("id int[]");
    map("mode: full_refresh");
    run().assertRefused("has type integer[], which Espelho cannot compare");
  }

  @Test
  void verifySaysThatItLeftOutNulCharacters() {
    givenEvents("id int, doc json");
    db.execute("insert into src.evt values (1, '\"a\\u0000\"')");
    db.execute("alter table evt alter doc type jsonb");
    map("mode: full_refresh");
    run().assertDone();
    verify().assertDone("hold NUL characters");
  }

  private FinishedCommand verify(String... flags) {
    Stream<String> command = Stream.concat(Stream.of("verify", pipeline.write()), Stream.of(flags));
    return RunningCommand.start(command.toArray(String[]::new)).end();
  }

  private void assertSameText(List<Sample> samples) {
    // Only its cast prints all of an xml value.
    String columns =
        list(
            samples,
            it ->
                it.name()
                    + (it.type().startsWith("xml") ? "::" + it.type().replace("xml", "text") : ""));
    String query =
        "select f.key, f.value::text from (select id, %s from %s) t, each(hstore(t)) f order by id, 1";
    assertThat(db.rows(query.formatted(columns, "evt")))
        .hasSize(3 * (samples.size() + 1))
        .containsExactlyElementsOf(db.rows(query.formatted(columns, "src.evt")));
  }

  private static List<Sample> samples() throws IOException {
    List<Sample> samples = new ArrayList<>();
    try (InputStream file = PostgresValuesIT.class.getResourceAsStream("postgres-values.txt")) {
      for (String line :
          new String(file.readAllBytes(), UTF_8)
              .lines()
              .filter(it -> !it.startsWith("#"))
              .toList()) {
        String[] parts = line.split(" ~ ", -1);
        String type = parts[0];
        String name = type.replaceAll("\\W", "") + "_" + samples.size();
        samples.add(new Sample(name, type, literal(parts[1]), literal(parts[2])));
        if (!type.endsWith("]")) {
          samples.add(
              new Sample(name + "s", type + "[]", array(type, parts[1]), array(type, parts[2])));
        }
      }
    }
    return samples;
  }

  /** An array of two dimensions, with other lower bounds than 1, that holds the value and NULL. */
  private static String array(String type, String text) {
    String element = '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    String delimiter = type.startsWith("box") ? ";" : ",";
    return literal("[0:1][-3:-2]={{%1$s%2$sNULL}%2$s{%1$s%2$s%1$s}}".formatted(element, delimiter));
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  private static <T> String list(List<T> items, Function<T, String> sql) {
    return items.stream().map(sql).collect(joining(", "));
  }
}
