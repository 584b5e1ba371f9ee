package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableMode;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ModesIT {
  private static final String SOFT =
      "create table t (id int primary key, a text, b text, is_active boolean, deleted_at timestamptz)";
  private static final String HISTORY =
      "create table t (id int, a text, _op text, _position text primary key, _changed_at timestamptz)";
  private static final String SOFT_ROW =
      "id, a, b, is_active, extract(second from deleted_at)::int";

  private ChangeFeeder job;

  @AfterEach
  void release() {
    if (job != null) {
      job.close();
    }
  }

  @Test
  void aDeletedRowKeepsItsLastValuesAndTheTimeOfItsFirstDelete() {
    job = new ChangeFeeder(SOFT, TableMode.SOFT_DELETE, 0);
    job.commit("r id=1 a=x b=x", "c id=2 a=y b=y", "u id=2 b=z", "d id=2", "d id=2", "d id=9");
    job.commit("d id=1", "d id=2");
    job.repeatLastCommit();
    assertThat(job.rows(SOFT_ROW)).containsExactly("1|x|x|f|6", "2|y|z|f|3");
  }

  @Test
  void aReturningKeyIsRevivedByAChangeOrByALoadRow() {
    job = new ChangeFeeder(SOFT, TableMode.SOFT_DELETE, 0);
    job.commit("c id=1 a=x b=x", "c id=2 a=x b=x", "c id=3 a=x b=x", "d id=1", "d id=2");
    job.commit("c id=1 a=new", "r id=2 a=new b=new", "r id=3 a=ignored b=ignored");
    assertThat(job.rows(SOFT_ROW))
        .containsExactly("1|new|x|t|NULL", "2|new|new|t|NULL", "3|x|x|t|NULL");
  }

  @Test
  void startingOverAndATruncateEraseNothingAndEndRight() {
    job = new ChangeFeeder(SOFT, TableMode.SOFT_DELETE, 0);
    job.commit("c id=1 a=stale", "c id=2 a=gone", "c id=3 a=deleted", "d id=3");
    job.startOver("second");
    job.commit("r id=1 a=fresh");
    assertThat(job.rows("id, a, is_active, deleted_at = '2026-01-01 00:00:03Z'"))
        .containsExactly("1|fresh|t|NULL", "2|gone|f|f", "3|deleted|f|t");
    job.commit("r id=4 a=loaded", "c id=5 a=made", "t", "c id=6 a=after");
    assertThat(job.rows("id, a, is_active"))
        .containsExactly(
            "1|fresh|f", "2|gone|f", "3|deleted|f", "4|loaded|f", "5|made|f", "6|after|t");
  }

  @Test
  void aValueThatIsUniqueAmongActiveRowsCanPassFromADeletedRowToANewOne() {
    job =
        new ChangeFeeder(
            SOFT + "; create unique index on t (a) where is_active", TableMode.SOFT_DELETE, 0);
    job.commit("c id=2 a=x", "c id=4 a=y");
    job.commit("u id=2 b=last", "d id=2", "c id=1 a=x", "d id=4", "c id=3 a=y");
    assertThat(job.rows("id, a, b, is_active"))
        .containsExactly("1|x|NULL|t", "2|x|last|f", "3|y|NULL|t", "4|y|NULL|f");
  }

  @Test
  void aTriggerThatSkipsASoftDeleteStopsTheJob() {
    job =
        new ChangeFeeder(
            SOFT
                + "; create function skip() returns trigger language plpgsql as 'begin return null; end';"
                + " create trigger skip before update on t for each row execute function skip()",
            TableMode.SOFT_DELETE,
            0);
    job.commit("c id=1 a=x");
    TestReplica.assertFails(
        () -> job.commit("d id=1"),
        EspelhoException.Kind.BAD_RECORD,
        "silently skipped",
        "offset 1");
  }

  @Test
  void aHistoryHasEachEventOnceAcrossRepeatsAndStartingOver() {
    job = new ChangeFeeder(HISTORY, TableMode.HISTORY, 0);
    String[] events = {"r id=1 a=x", "u id=1 a=y", "u id=1 a=y", "d id=1", "t", "c id=1 a=z"};
    job.commit(events);
    job.repeatLastCommit();
    job.startOver("first");
    job.commit(events);
    assertThat(
            job.database.rows(
                "select _op, id, a, extract(second from _changed_at)::int from t where _op <> 't' order by _position"))
        .containsExactly("r|1|x|0", "u|1|y|1", "u|1|y|2", "d|1|NULL|3", "c|1|z|5");
    assertThat(job.database.rows("select string_agg(_op, '' order by _position) from t"))
        .containsExactly("ruudtc");
  }

  @Test
  void topicsMadeAgainFollowEachOtherInEveryCollation() {
    job =
        new ChangeFeeder(
            HISTORY + "; insert into t values (0, 'foreign', 'r', 'imported', now())",
            TableMode.HISTORY,
            0);
    List<String> expected = new ArrayList<>();
    for (String topic : List.of("a", "b", "c", "d", "b")) {
      job.startOver(topic);
      job.offset = 8;
      List<String> values = IntStream.range(0, 4).mapToObj(n -> topic + n).toList();
      job.commit(values.stream().map(value -> "u id=1 a=" + value).toArray(String[]::new));
      values.stream().filter(value -> !expected.contains(value)).forEach(expected::add);
    }
    job.database.execute(
        "create collation numbers (provider = icu, locale = 'da-u-kn'); create collation shifted (provider = icu, locale = 'und-u-ka-shifted')");
    for (String collation : List.of("\"C\"", "numbers", "shifted")) {
      assertThat(
              job.database.rows(
                  "select a from t where id = 1 order by _position collate " + collation))
          .isEqualTo(expected);
    }
  }

  @Test
  void theStatementsThatTheChecksPrintMakeATableFit() {
    for (TableMode mode : List.of(TableMode.SOFT_DELETE, TableMode.HISTORY)) {
      TestDatabase database =
          PostgresServer.shared()
              .createDatabase(
                  "create table t (id int primary key, a text not null, deleted_at date, _op int)");
      List<CheckFindings.Finding> problems = ChangeFeeder.check(database, mode, 0).problems();
      assertThat(problems)
          .hasSize(mode == TableMode.HISTORY ? 4 : 2)
          .allSatisfy(problem -> assertThat(problem.remedy()).startsWith("Run: "));
      problems.forEach(problem -> database.execute(problem.remedy().substring("Run: ".length())));
      assertThat(ChangeFeeder.check(database, mode, 0).problems()).isEmpty();
    }
  }

  @Test
  void aSourceFieldCannotFillAColumnOfTheMode() {
    job = new ChangeFeeder(SOFT, TableMode.SOFT_DELETE, 0);
    TestReplica.assertFails(
        () -> job.commit("c id=1 IS_ACTIVE=false"),
        EspelhoException.Kind.BAD_RECORD,
        "IS_ACTIVE",
        "mode soft_delete fills");
  }
}
