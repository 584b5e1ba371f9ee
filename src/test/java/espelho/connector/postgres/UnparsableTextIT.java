package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.model.EspelhoException.Kind.BAD_RECORD;
import static espelho.model.EspelhoException.Kind.MISCONFIGURED;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.TableMode;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Types that refuse text with an SQLSTATE that also stands for faults of the server. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class UnparsableTextIT {
  private static final String BAD = "secret>";

  private static TestDatabase database;

  @BeforeAll
  static void createExtensions() {
    database =
        PostgresServer.shared()
            .withPostgis()
            .createDatabase(
                """
                create extension postgis; create extension hstore; create extension ltree;
                create extension cube; create extension isn; create extension intarray;
                create domain traits as hstore not null; create type pair as (n int, h hstore)
                """
                    + ChangeFeeder.CONTROL_SCHEMA);
  }

  private static ChangeFeeder given(String columns, TableMode mode, int maxDeadLetters) {
    database.execute(
        "drop table if exists t, espelho.dead_letters; create table t (" + columns + ")");
    return new ChangeFeeder(database, mode, maxDeadLetters);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hstore               | a=>b       | secret
          traits               | a=>b       | secret
          hstore[]             | ["a=>b"]   | ["a=>b","secret"]
          pair                 | (1,a=>b)   | (1,secret)
          ltree                | a.b        | secret..b
          tsquery              | a&b        | secret&
          query_int            | 1&2        | 1&secret
          jsonpath             | $.a        | $.[secret
          regclass             | pg_class   | secret
          regnamespace         | public     | secret
          xml                  | <a/>       | <secret
          cube                 | (1,2)      | (secret
          isbn                 | 0123456789 | secret
          geometry             | 0101000000000000000000F03F000000000000F03F | POINT(secret)
          geometry(LineString) | 010200000000000000 | 0101000000000000000000F03F000000000000F03F
          geometry(Point,4326) | SRID=4326;0101000000000000000000F03F000000000000F03F | SRID=3857;0101000000000000000000F03F000000000000F03F
          geography            | 0101000000000000000000F03F000000000000F03F | SRID=99;0101000000000000000000F03F000000000000F03F
          """)
  void badTextIsADeadLetterThatNamesItsColumn(String type, String good, String bad) {
    try (ChangeFeeder job = given("id int primary key, w ltree, v " + type, TableMode.UPSERT, 9)) {
      job.commit("r id=1 w=a v=" + good, "r id=2 w=a v=" + bad, "r id=3 w=a v=" + good);
      job.commit("u id=3 w=b v=" + bad, "u id=4 w=b v=" + good, "d id=1");

      assertThat(job.rows("id, w")).containsExactly("3|a", "4|b");
      assertThat(job.deadLetters("reason"))
          .hasSize(2)
          .allSatisfy(reason -> assertThat(reason).contains("column v (").doesNotContain("secret"));
      assertThat(job.replay().kept().values())
          .hasSize(2)
          .allSatisfy(reason -> assertThat(reason).contains("column v (").doesNotContain("secret"));

      job.alter("alter table t alter v type text");
      assertThat(job.replay().kept()).isEmpty();
      assertThat(job.rows("id, w")).containsExactly("2|a", "3|b", "4|b");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"UPSERT", "SOFT_DELETE"})
  void withoutDeadLettersTheJobStopsAtTheRow(TableMode mode) {
    String columns =
        "id int primary key, n int generated always as identity, v hstore, is_active bool, deleted_at timestamptz";
    try (ChangeFeeder job = given(columns, mode, 0)) {
      assertFails(
          () -> job.commit("u id=1 n=1 v=a=>b", "u id=2 n=2 v=" + BAD),
          BAD_RECORD,
          "offset 1",
          "column v (public.hstore)");
      assertThat(job.rows("id")).isEmpty();
    }
  }

  @Test
  void textThatPostgresWouldCutIsADeadLetterToo() {
    try (ChangeFeeder job = given("id int primary key, v interval day", TableMode.UPSERT, 9)) {
      job.commit("r id=1 v=P1D", "r id=2 v=P1DT5H");
      job.commit("u id=3 v=P2D", "u id=4 v=P2DT5H");

      assertThat(job.rows("*")).containsExactly("1|1 day", "3|2 days");
      assertThat(job.deadLetters("reason"))
          .hasSize(2)
          .allMatch(reason -> reason.contains("column v ("));
    }
  }

  @Test
  void aBrokenCheckOfAnElementsDomainMakesNoDeadLetters() {
    database.execute(
        "create function listed(int) returns bool language plpgsql as 'begin return exists (select from gone); end'; create domain code as int check (listed(value))");
    try (ChangeFeeder job = given("id int primary key, v code[]", TableMode.UPSERT, 9)) {
      assertFails(() -> job.commit("u id=1 v=[1]"), MISCONFIGURED, "public.t");
    }
  }

  @Test
  void aRowWithSeveralBadValuesIsOneDeadLetter() {
    try (ChangeFeeder job =
        given("id int primary key, a inet, v hstore, z inet", TableMode.UPSERT, 9)) {
      job.commit("u id=1 a=x v=" + BAD + " z=::1", "u id=2 a=::1 v=" + BAD + " z=x");
      assertThat(job.deadLetters("substring(reason from 'column .')"))
          .containsExactly("column a", "column v");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "raise internal_error",
        "raise data_corrupted",
        "execute 'select from where'",
        "perform new.id::text::hstore"
      })
  void aBrokenTriggerMakesNoDeadLetters(String fault) {
    try (ChangeFeeder job = given("id int primary key, v hstore", TableMode.UPSERT, 9)) {
      job.alter(
          """
          create or replace function broken() returns trigger language plpgsql as $$begin %s; return new; end$$;
          create trigger broken before insert on t for each row execute function broken()
          """
              .formatted(fault));
      assertFails(() -> job.commit("r id=1 v=a=>b"), MISCONFIGURED, "public.t");
      assertFails(() -> job.commit("u id=1 v=a=>b", "u id=2 v=" + BAD), MISCONFIGURED, "public.t");
      assertThat(job.target.countOpenDeadLetters()).isZero();
    }
  }
}
