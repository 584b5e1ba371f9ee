package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.source;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.model.EspelhoException;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Commits go on while indexes are built. An advisory lock in an index's function makes it last. */
class IndexRebuildIT extends ReplicaFixture {
  private static final String DDL =
      """
      create schema espelho authorization $ROLE;
      grant create on schema public to $ROLE;
      create function slow(int) returns int immutable language plpgsql set search_path = '' as $$
        begin
          if current_query() ~* '^create' then perform pg_advisory_xact_lock_shared(1); end if;
          return $1;
        end $$;
      create table item (id int primary key, n int);
      create table note (id int primary key);
      alter table item owner to $ROLE;
      create unique index item_a on item (slow(n));
      create index item_b on item (slow(n));
      create index item_c on item (slow(n));
      """;
  private static final String HOLD_BUILDS = "select pg_advisory_xact_lock(1)";
  private static final String PLAIN = "wait_event = 'advisory' and query !~ 'CONCURRENTLY'";
  private static final String CONCURRENT = "wait_event = 'advisory' and query ~ 'CONCURRENTLY'";
  private static final Set<TableName> LOADED = Set.of(source("item"), source("note"));

  private PostgresTarget target;

  @Test
  void aQuietTablesBuildsShareItOutlastTheTimeoutAndHoldUpNoOtherTable() throws SQLException {
    load(
        "",
        tuned -> {
          tuned.maxConnections = 3;
          tuned.queryTimeout = Duration.ofSeconds(1);
        });
    try (Connection held = replica.holding(HOLD_BUILDS)) {
      target.buildIndexes(Set.of(source("note")), 0, Long.MIN_VALUE);
      assertThat(target.missingIndexes())
          .isEqualTo(
              Map.of(new TableName("public", "item"), List.of("item_a", "item_b", "item_c")));
      advance();
      replica.awaitSessions(2, PLAIN);
      TestReplica.apply(target, replica.upsert("note", "{'id':1}"));
      replica.awaitSessions(2, PLAIN + " and query_start < now() - interval '2.2 s'");
    }
    // The third needs no further call.
    await().until(() -> target.missingIndexes().isEmpty());
    assertComplete();
  }

  @Test
  void aCommitEndsPlainBuildsAndThenGoesOnBesideAConcurrentOne() throws SQLException {
    load("", tuned -> {});
    try (Connection held = replica.holding(HOLD_BUILDS)) {
      advance();
      replica.awaitSessions(3, PLAIN);

      TestReplica.apply(target, replica.upsert("item", "{'id':2,'n':2}"));
      awaitConcurrentBuild();
      // The unique index has appeared in the catalog, which must not make the job reconnect.
      TestReplica.apply(target, replica.upsert("item", "{'id':3,'n':3}"));
      replica.awaitSessions(1, CONCURRENT);
    }
    awaitComplete();
    assertThat(replica.rows("item")).containsExactly("1|1", "2|2", "3|3");
  }

  @Test
  void aSchemaChangeEndsAConcurrentBuild() throws SQLException {
    load("", tuned -> {});
    TargetColumn n = replica.bindings.get(0).columns().get(1);
    try (Connection held = replica.holding(HOLD_BUILDS)) {
      advance();
      TestReplica.apply(target, replica.upsert("item", "{'id':2,'n':2}"));
      awaitConcurrentBuild();

      target.widenColumns(
          List.of(new SourceEvent.WiderColumn(source("item"), n, null, true)),
          (before, after) -> {});
    }
    awaitComplete();
  }

  @Test
  void losingTheKeysIndexIsStillNoticed() {
    load("", tuned -> {});
    replica.database.execute("alter table item drop constraint item_pkey");

    TestReplica.assertFails(
        () -> PlainTargetWrites.load(target, List.of(replica.load("item", "{'id':1,'n':1}"))),
        EspelhoException.Kind.TRANSIENT,
        "has changed");
  }

  @Test
  void aUniqueIndexThatOnlyIncludesAKeyColumnIsNotTakenForTheKeys() {
    given(
        DDL
            + """
        alter table item drop constraint item_pkey, add primary key (id, n);
        create unique index item_d on item (id) include (n)""",
        "item id,n");
    target =
        replica.acquire(
            TestSettingsBuilder.settings(replica.database, tuned -> tuned.rebuildIndexes = true));

    target.truncate(Set.of(source("item")));

    assertThat(target.missingIndexes().values())
        .containsExactly(List.of("item_a", "item_b", "item_c", "item_d"));
  }

  @Test
  void aTriggersWriteEndsPlainBuildsToo() throws SQLException {
    load(
        """
        create function touch() returns trigger language plpgsql as 'begin update public.item set n = 5; return new; end';
        create trigger touch before insert on note for each row execute function touch()""",
        tuned -> {});
    try (Connection held = replica.holding(HOLD_BUILDS)) {
      advance();
      replica.awaitSessions(3, PLAIN);

      TestReplica.apply(target, replica.upsert("note", "{'id':1}"));
    }
    awaitComplete();
  }

  @Test
  void aStopCancelsTheBuildAndTheNextWriterCleansUpEvenWithTheSettingOff() throws SQLException {
    // Only the cancel request can end it: it switches off the server's watch for lost clients.
    load("alter function slow set client_connection_check_interval = 0", tuned -> {});
    try (Connection held = replica.holding(HOLD_BUILDS)) {
      target.buildIndexes(LOADED, 0, Long.MIN_VALUE);
      TestReplica.apply(target, replica.upsert("item", "{'id':2,'n':2}"));
      awaitConcurrentBuild();
      replica.awaitSessions(1, CONCURRENT + " and query_start < now() - interval '1.2 s'");

      target.abort();

      replica.awaitSessions(0, "true");
    }
    assertThat(replica.database.rows("select from pg_index where not indisvalid")).hasSize(1);
    target = replica.acquire();
    awaitComplete();
  }

  @Test
  void aBuildByHandIsWaitedFor() throws Exception {
    load("", tuned -> {});
    replica.database.execute("delete from espelho.dropped_indexes where index_name <> 'item_b'");
    Thread user =
        new Thread(
            () -> replica.database.execute("create index CONCURRENTLY item_b on item (slow(n))"));
    try (Connection held = replica.holding(HOLD_BUILDS)) {
      user.start();
      await()
          .until(
              () ->
                  !replica
                      .database
                      .rows(
                          "select from pg_stat_activity where datname = '$ROLE' and " + CONCURRENT)
                      .isEmpty());
      advance();
      replica.awaitSessions(1, "wait_event = 'PgSleep'");
    }
    await().until(() -> target.missingIndexes().isEmpty());
    user.join();
    assertThat(
            replica.database.rows(
                "select indisvalid from pg_index where indrelid = 'item'::regclass"))
        .containsExactly("t", "t");
  }

  @Test
  void aPlainBuildByHandCountsThoughItIsUnseenUntilItCommits() throws SQLException {
    load("", tuned -> {});
    replica.database.execute("delete from espelho.dropped_indexes where index_name <> 'item_b'");
    try (Connection user = replica.holding("create index item_b on item (slow(n))")) {
      advance();
      replica.awaitSessions(1, "wait_event = 'transactionid'");
      user.commit();
    }
    await().until(() -> target.missingIndexes().isEmpty());
    assertThat(replica.database.rows("select from espelho.dropped_indexes")).isEmpty();
  }

  @Test
  void aLoginThatSetsAnotherRoleCanStillEndItsBuilds() throws SQLException {
    load(
        """
        create role $ROLE_owner role $ROLE; alter role $ROLE set role = $ROLE_owner;
        alter schema espelho owner to $ROLE_owner; grant all on schema public to $ROLE_owner;
        alter table item owner to $ROLE_owner; alter table note owner to $ROLE_owner""",
        tuned -> {});
    try (Connection held = replica.holding(HOLD_BUILDS)) {
      advance();
      replica.awaitSessions(3, PLAIN);

      TestReplica.apply(target, replica.upsert("item", "{'id':2,'n':2}"));
    }
    awaitComplete();
  }

  @Test
  void withOneConnectionTheCommitterBuildsThemItself() {
    load("", tuned -> tuned.maxConnections = 1);

    advance();

    assertComplete();
    TestReplica.apply(target, replica.upsert("item", "{'id':2,'n':2}"));
  }

  private void load(String moreDdl, Consumer<TestSettingsBuilder> tuning) {
    given(DDL + moreDdl, "item id", "note id");
    target =
        replica.acquire(
            TestSettingsBuilder.settings(
                replica.database, tuning.andThen(tuned -> tuned.rebuildIndexes = true)));
    target.truncate(LOADED);
    PlainTargetWrites.load(target, List.of(replica.load("item", "{'id':1,'n':1}")));
  }

  private void advance() {
    target.buildIndexes(LOADED, 0, Long.MIN_VALUE);
  }

  private void awaitConcurrentBuild() {
    await()
        .pollInSameThread()
        .until(
            () -> {
              advance();
              return !replica
                  .database
                  .rows("select from pg_stat_activity where usename = '$ROLE' and " + CONCURRENT)
                  .isEmpty();
            });
  }

  private void awaitComplete() {
    await()
        .pollInSameThread()
        .until(
            () -> {
              advance();
              return target.missingIndexes().isEmpty();
            });
    assertComplete();
  }

  private void assertComplete() {
    assertThat(
            replica.database.rows(
                "select indexrelid::regclass::text, indisvalid from pg_index where indrelid = 'item'::regclass order by 1"))
        .containsExactly("item_a|t", "item_b|t", "item_c|t", "item_pkey|t");
    assertThat(replica.database.rows("select from espelho.dropped_indexes")).isEmpty();
  }
}
