package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.apply;
import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.model.EspelhoException.Kind.BAD_RECORD;
import static espelho.model.EspelhoException.Kind.MISCONFIGURED;
import static espelho.model.EspelhoException.Kind.TRANSIENT;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.TableIdentity;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.Batch;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tables that change after their rows were encoded. */
class AlteredTablesIT extends ReplicaFixture {
  private static final String PARTITIONED =
      """
      create table t (id int primary key) partition by range (id);
      create table low partition of t for values from (0) to (10) partition by range (id);
      create table lowest partition of low for values from (0) to (5);
      create table high partition of t for values from (10) to (20);
      create table spare (id int primary key);
      """;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          numeric(10,4) | numeric(10,2)  | 1.5 | 1.2345
          numeric       | numeric(10,-2) | 1200 | 1250
          numeric       | cents          | 1.500 | 1.505
          numeric       | integer        | 2 | 2.5
          numeric       | money          | 1.25 | 1.255
          numeric       | float8         | 0.1 | 0.12345678901234567891
          float8        | real           | 0.1 | 0.123456789
          real          | numeric(5,1)   | 0.1 | 0.15
          bigint        | real           | 16777216 | 16777217
          text          | numeric(5,1)   | '1.5' | '1.55'
          text          | varchar(3)     | 'éé ' | 'abc  '
          text          | "char"         | 'a' | 'ab'
          text          | timestamp      | '2026-01-02T03:04:05Z' | '2026-01-02T03:04:05-03:00'
          timestamp     | timestamp(0)   | 'infinity' | '2026-01-02T03:04:05.5'
          timestamptz   | timestamptz(3) | '1999-01-02T03:04:05.123Z' | '1999-01-02T03:04:05.1234Z'
          time          | time(1)        | '03:04:05.5' | '03:04:05.55'
          timetz        | timetz(0)      | '03:04:05Z' | '03:04:05.5Z'
          interval      | interval(0)    | '00:00:01' | '1.5 seconds'
          numeric[]     | cents[]        | [[1.5,null]] | [[1.5,1.505]]
          float8[]      | real[]         | [0.1] | [0.123456789]
          text[]        | varchar(2)[]   | ['a,',null] | ['ab ']
          timestamp[]   | date[]         | ['2026-01-02'] | ['2026-01-02T03:04:05']
          """)
  void aNarrowedColumnTakesWhatFitsAndRoundsNothing(
      String wide, String narrow, String fits, String tooFine) {
    given(
        "create domain cents as numeric(10,2); create table t (id int primary key, v " + wide + ")",
        "t id");
    Batch fitting = replica.upsert("t", "{'id':1,'v':" + fits + "}", "{'id':2,'v':null}");
    Batch load = replica.load("t", "{'id':3,'v':" + fits + "}", "{'id':4,'v':" + tooFine + "}");
    Batch upsert = replica.upsert("t", "{'id':1,'v':" + tooFine + "}");
    replica.database.execute("alter table t alter v type " + narrow + " using null");
    PostgresTarget target = replica.acquire();

    apply(target, fitting);
    assertFails(() -> apply(target, load), BAD_RECORD, "offset 3", "column v");
    assertFails(() -> apply(target, upsert), BAD_RECORD, "offset 4", "column v");
    assertThat(replica.rows("t")).hasSize(2);
  }

  @Test
  void aPartitionThatBecomesUnloggedStopsTheCommit() {
    given(PARTITIONED, "t id");
    PostgresTarget target = replica.acquire();
    replica.database.execute("alter table lowest set unlogged");

    assertFails(() -> apply(target, replica.upsert("t", "{'id':1}")), TRANSIENT, "public.t");
    assertFails(() -> target.acquire("again"), MISCONFIGURED, "unlogged");
    assertThat(replica.rows("t")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          alter table t detach partition high | public.high is no longer
          alter table low attach partition spare for values from (5) to (9) | public.spare is now
          alter table t add unique (id) | has changed
          alter table t alter id set default 0 | has changed
          """)
  void otherChangesAreNoticedAndTheCommitIsMadeOnceTheTableIsCheckedAgain(String ddl, String said) {
    given(PARTITIONED, "t id");
    PostgresTarget target = replica.acquire();
    Batch row = replica.upsert("t", "{'id':1}");
    replica.database.execute(ddl);

    assertFails(() -> apply(target, row), TRANSIENT, said);
    assertThat(replica.rows("t")).isEmpty();
    target.acquire("again");
    apply(target, row);
    assertThat(replica.rows("t")).containsExactly("1");
  }

  /** Markers and load records hold these values, so every release must read the same ones. */
  @Test
  void aTablesFilesAreReadInBothStoredForms() throws SQLException {
    given(
        """
      create table t (id int primary key) partition by range (id);
      create table mid partition of t default partition by range (id);
      create table leaf partition of mid default;
      create table plain (id int primary key);
      create table heir () inherits (plain);
      truncate t, plain
      """,
        "t id");
    String relations = " from pg_class where relname in ('t', 'mid', 'leaf', 'plain') order by oid";
    List<String> files = replica.database.rows("select oid || ':' || relfilenode" + relations);
    List<Long> nodes =
        replica.database.rows("select relfilenode" + relations).stream()
            .map(Long::valueOf)
            .toList();
    List<TableName> tables =
        Stream.of("t", "plain", "missing").map(name -> new TableName("public", name)).toList();

    try (PostgresSession session = new SessionFactory(replica.database.settings()).open("test")) {
      assertThat(TableStorageIdentity.of(session, tables).values())
          .extracting(TableStorageIdentity::files)
          .containsExactlyInAnyOrder(files.subList(0, 3), files.subList(3, 4));
      assertThat(TableStorageIdentity.identities(session, tables).values())
          .extracting(TableIdentity::files)
          .containsExactlyInAnyOrder(Set.of(nodes.get(2)), Set.of(nodes.get(3)));
    }
  }

  @Test
  void aStagedLoadFollowsAWiderColumnAndRefusesOneThatWouldRoundItsRows() {
    given(
        "create table t (id int primary key, v numeric(10,4) not null)"
            + ChangeFeeder.CONTROL_SCHEMA,
        "t id");
    Set<TableName> staged = Set.of(ChangeFeeder.TABLE);
    PostgresTarget target = replica.acquire();
    target.createStagingTable(ChangeFeeder.TABLE);
    replica.database.execute("alter table t alter v type numeric(12,6), alter v drop not null");
    target.acquire("again");
    target.routeToStaging(staged);
    TestReplica wider = new TestReplica(replica.database, "t id");
    apply(target, wider.upsert("t", "{'id':1,'v':1.234567}", "{'id':2,'v':null}"));

    replica.database.execute("alter table t alter v type numeric(10,2)");
    target.acquire("again");
    assertFails(() -> target.routeToStaging(staged), MISCONFIGURED, "column v", "load_suffix");
  }
}
