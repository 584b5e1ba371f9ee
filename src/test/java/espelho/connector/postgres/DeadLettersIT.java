package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.EspelhoException;
import espelho.model.TableMode;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The encoder rejects a value longer than three characters, and PostgreSQL one that begins with
 * {@code !}.
 */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DeadLettersIT {
  private static final String COLUMNS =
      "a varchar(3), b varchar(3), constraint strict check (a !~ '^!' and b !~ '^!' and coalesce(a, b) !~ '^!')";
  private static final String MEND =
      "alter table t alter a type text, alter b type text, drop constraint strict";

  private ChangeFeeder job;

  private void given(String columns, TableMode mode, int limit) {
    job =
        new ChangeFeeder(
            "create table t (" + columns + ")" + ChangeFeeder.CONTROL_SCHEMA, mode, limit);
  }

  private void given(String columns) {
    given(columns, TableMode.UPSERT, 1000);
  }

  @AfterEach
  void release() {
    if (job != null) {
      job.close();
    }
  }

  @Test
  void badRowsAreStoredOnceWithTheirPositionsAndTheRestGoesOn() {
    given("id int primary key, " + COLUMNS);
    job.commit("r id=1 a=!", "r id=2 a=ok", "c id=3 a=long", "c id=4 a=! b=ok", "c id=5 a=ok b=ok");
    job.repeatLastCommit();
    assertThat(job.rows("id")).containsExactly("2", "5");
    assertThat(
            job.deadLetters(
                "state, source_table, target_table, position, op, payload, reason ~ 'strict|longer|long'"))
        .containsExactly(
            "open|t|public.t|topic erp, partition 0, offset 0|r|{\"id\":1,\"a\":\"!\"}|t",
            "open|t|public.t|topic erp, partition 0, offset 3|u|{\"id\":4,\"a\":\"!\",\"b\":\"ok\"}|t",
            "open|t|public.t|topic erp, partition 0, offset 2|c|{\"id\":\"3\",\"a\":\"long\"}|t");
    assertThat(job.target.countOpenDeadLetters()).isEqualTo(3);
    assertThat(job.replay().kept()).hasSize(3);
  }

  /**
   * Partial rows, load rows, deletes, truncates, commits in doubt and replays that only partly
   * succeed.
   */
  @ParameterizedTest
  @EnumSource(names = {"UPSERT", "SOFT_DELETE"})
  void onceAllIsReplayedTheTableIsAsIfNothingHadBeenRejected(TableMode mode) {
    given("id int primary key, is_active boolean, deleted_at timestamptz, " + COLUMNS, mode, 1000);
    Random random = new Random(11);
    Map<Integer, Map<String, String>> truth = new TreeMap<>();
    for (int round = 0; round < 40; round++) {
      for (int event = 0; event < 25; event++) {
        // Keys go out of use, so that every round leaves dead letters that nothing supersedes.
        job.read(randomEvent(random, 4 * round + random.nextInt(10), truth));
      }
      if (round == 5) {
        job.read("t");
        truth.clear();
      }
      job.commit();
      if (round == 20) {
        job.alter("alter table t alter a type text");
      }
      if (round % 8 == 7) {
        job.replay();
      }
      if (random.nextBoolean()) {
        job.repeatLastCommit();
      }
    }
    assertThat(job.deadLetters("state, partly_overtaken"))
        .contains("open|t", "open|f", "overtaken|f", "replayed|f");
    job.alter(MEND);
    assertThat(job.replay().kept()).isEmpty();
    assertThat(job.database.rows("select id, a, b from t where is_active is not false order by id"))
        .containsExactlyElementsOf(
            truth.entrySet().stream()
                .map(
                    row ->
                        row.getKey()
                            + "|"
                            + row.getValue().get("a")
                            + "|"
                            + row.getValue().get("b"))
                .toList());
  }

  /** A new row has every column, as it would at a source. */
  private static String randomEvent(
      Random random, int id, Map<Integer, Map<String, String>> truth) {
    if (random.nextInt(6) == 0) {
      truth.remove(id);
      return "d id=" + id;
    }
    boolean isNew = !truth.containsKey(id);
    StringBuilder event =
        new StringBuilder(isNew && random.nextBoolean() ? "r" : "u").append(" id=").append(id);
    for (String column : List.of("a", "b")) {
      if (isNew || random.nextBoolean()) {
        String value =
            List.of("!", "long", "", "", "", "").get(random.nextInt(6)) + random.nextInt(100);
        truth.computeIfAbsent(id, unused -> new HashMap<>()).put(column, value);
        event.append(' ').append(column).append('=').append(value);
      }
    }
    return event.toString();
  }

  @Test
  void aGoodChangeMergedWithABadOneWaitsInItsDeadLetter() {
    given("id int primary key, " + COLUMNS);
    job.commit("c id=1 a=old b=old");
    job.commit("u id=1 a=new", "u id=1 b=!");
    job.commit("u id=1 b=new");
    assertThat(job.deadLetters("state, owed_columns")).containsExactly("open|{a}");
    assertThat(job.replay().applied()).isEqualTo(1);
    assertThat(job.rows("*")).containsExactly("1|new|new");
  }

  @Test
  void aSoftDeleteHoldsThoughTheRowMergedWithItIsRejected() {
    given(
        "id int primary key, is_active boolean, deleted_at timestamptz, " + COLUMNS,
        TableMode.SOFT_DELETE,
        10);
    job.commit("c id=1 a=ok");
    job.commit("u id=1 a=!", "d id=1");
    assertThat(job.rows("a, is_active")).containsExactly("ok|f");
    assertThat(job.deadLetters("state")).containsExactly("overtaken");
  }

  @Test
  void aReloadSupersedesTheDeadLettersOfItsTable() {
    given("id int primary key, " + COLUMNS);
    job.commit("c id=1 a=long", "c id=2 a=!");
    job.startOver("first");
    assertThat(job.deadLetters("state")).containsExactly("overtaken", "overtaken");
    job.commit("c id=1 a=long");
    assertThat(job.deadLetters("state, row_key"))
        .containsExactly("overtaken|{\"id\":2}", "open|{\"id\":\"1\"}");
  }

  @Test
  void aDismissalLastsUntilTheTableIsLoadedAgain() {
    given("id int primary key, " + COLUMNS);
    job.commit("c id=1 a=long", "c id=2 a=!");
    new DeadLetterAdmin(job.pipeline).dismissAll();
    job.repeatLastCommit();
    assertThat(job.deadLetters("state")).containsExactly("dismissed", "dismissed");
    job.startOver("first");
    job.commit("c id=1 a=long", "c id=2 a=!");
    assertThat(job.deadLetters("state")).containsExactly("open", "open");
  }

  @Test
  void aKeyThatDidNotFitIsStillSupersededOnceItsColumnIsWidened() {
    given("id smallint primary key, " + COLUMNS);
    job.commit("c id=70000 a=old", "c id=80000 a=old", "c id=1 a=!");
    job.close();
    job.database.execute(MEND + ", alter id type bigint");
    job = new ChangeFeeder(job.database, TableMode.UPSERT, 1000);
    job.offset = 3;
    job.commit("u id=70000 a=new", "d id=1");
    job.replay();
    assertThat(job.rows("id, a")).containsExactly("70000|new", "80000|old");
  }

  @Test
  void aRowWhoseUpdateConflictsKeepsItsOldValuesWhileOthersSwapTheirs() {
    given("id int primary key, a text unique");
    job.commit("c id=1 a=p", "c id=2 a=q", "c id=3 a=r", "c id=4 a=s", "c id=5 a=t");
    job.commit("u id=1 a=q", "u id=2 a=p", "u id=3 a=s", "u id=5 a=r");
    assertThat(job.rows("*")).containsExactly("1|q", "2|p", "3|r", "4|s", "5|t");
    assertThat(job.deadLetters("row_key")).containsExactlyInAnyOrder("{\"id\":3}", "{\"id\":5}");
    job.commit("d id=4");
    assertThat(job.replay().applied()).isEqualTo(2);
    assertThat(job.rows("*")).containsExactly("1|q", "2|p", "3|s", "5|r");
  }

  @Test
  void aDeferredConstraintIsFoundBehindAnImmediateOne() {
    given("id int primary key, c int unique deferrable initially deferred, " + COLUMNS);
    job.commit("c id=1 c=1");
    job.commit("c id=2 a=! c=2", "c id=3 c=1", "c id=4 c=4");
    assertThat(job.rows("id")).containsExactly("1", "4");
    assertThat(job.deadLetters("state")).hasSize(2);
  }

  @Test
  void aHistorysDeadLettersAreNeverSupersededAndReturnToTheirPlaces() {
    given(
        "id int, _op text, _position text unique, _changed_at timestamptz, " + COLUMNS,
        TableMode.HISTORY,
        1000);
    job.commit("c id=1 a=long", "u id=1 a=ok", "u id=1 a=!");
    job.commit("d id=1");
    job.alter(MEND);
    assertThat(job.replay().applied()).isEqualTo(2);
    assertThat(job.database.rows("select _op, a from t order by _position"))
        .containsExactly("c|long", "u|ok", "u|!", "d|NULL");
  }

  @Test
  void theLimitStopsTheJobAndTheCommitLeavesNothing() {
    given("id int primary key, " + COLUMNS, TableMode.UPSERT, 2);
    job.commit("c id=1 a=!", "c id=2 a=long");
    TestReplica.assertFails(
        () -> job.commit("c id=3 a=ok", "c id=4 a=!"),
        EspelhoException.Kind.BAD_RECORD,
        "more than 2",
        "max_dead_letters",
        "strict");
    assertThat(job.rows("id")).isEmpty();
    assertThat(job.deadLetters("id")).hasSize(2);
    TestReplica.assertFails(
        () -> job.read("c id=5 a=long", "c id=6 a=long", "c id=7 a=long"),
        EspelhoException.Kind.BAD_RECORD,
        "max_dead_letters");
  }

  @Test
  void aLostConnectionOrGrantIsNoDeadLetter() {
    given("id int primary key, " + COLUMNS);
    job.alter(
        "create function die() returns trigger language plpgsql as 'begin perform pg_terminate_backend(pg_backend_pid()); return new; end';"
            + " create trigger die before insert on t for each row when (new.id = 2) execute function die()");
    TestReplica.assertFails(
        () -> job.commit("c id=1 a=!", "c id=2 a=ok"), EspelhoException.Kind.TRANSIENT);
    job.alter("drop trigger die on t");
    job.database.execute("revoke insert on t from $ROLE");
    TestReplica.assertFails(() -> job.commit("c id=3 a=ok"), EspelhoException.Kind.MISCONFIGURED);
    assertThat(job.deadLetters("id")).isEmpty();
  }

  @Test
  void aReplayWaitsForTheCommitThatIsSupersedingItsDeadLetter() throws Exception {
    given("id int primary key, " + COLUMNS);
    job.commit("c id=1 a=!", "c id=2 a=ok");
    job.alter(MEND);
    try (Connection blocker = job.database.connect();
        Statement statement = blocker.createStatement()) {
      blocker.setAutoCommit(false);
      statement.execute("select from t where id = 2 for update");
      CompletableFuture<Void> commit =
          CompletableFuture.runAsync(
              () -> job.commit("d id=1", "u id=2 a=new"), work -> new Thread(work).start());
      awaitWaiting("transactionid");
      CompletableFuture<DeadLetterAdmin.ReplayResult> replay =
          CompletableFuture.supplyAsync(job::replay, work -> new Thread(work).start());
      awaitWaiting("advisory");
      blocker.rollback();
      commit.get();
      assertThat(replay.get().applied()).isZero();
    }
    assertThat(job.rows("id, a")).containsExactly("2|new");
  }

  private void awaitWaiting(String event) {
    await()
        .pollInterval(Duration.ofMillis(20))
        .untilAsserted(
            () ->
                assertThat(
                        job.database.rows(
                            "select wait_event from pg_stat_activity where usename = '$ROLE'"))
                    .contains(event));
  }

  @Test
  void theCheckPrintsATableThatAnOwnerCanMakeForARoleThatMayNot() {
    TestDatabase database =
        PostgresServer.shared()
            .createDatabase(
                "create table t (id int primary key, " + COLUMNS + "); create schema espelho");
    assertThat(ChangeFeeder.check(database, TableMode.UPSERT, 0).problems()).isEmpty();
    String remedy = ChangeFeeder.check(database, TableMode.UPSERT, 10).problems().get(0).remedy();
    database.execute(remedy.substring(remedy.indexOf("CREATE TABLE")));
    job = new ChangeFeeder(database, TableMode.UPSERT, 10);
    job.commit("c id=1 a=!");
    assertThat(ChangeFeeder.check(database, TableMode.UPSERT, 10).warnings().toString())
        .contains("1 open dead letter");
    assertThat(ChangeFeeder.check(database, TableMode.UPSERT, 0).problems().toString())
        .contains("1 open dead letter", "--dismiss-all");
  }

  @Test
  void aDeadLetterOfALaterFormatIsNotGuessedAt() {
    given("id int primary key, " + COLUMNS);
    job.commit("c id=1 a=!");
    job.database.execute("update espelho.dead_letters set format = format + 1");
    TestReplica.assertFails(job::replay, EspelhoException.Kind.MISCONFIGURED, "later release");
  }
}
