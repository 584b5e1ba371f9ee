package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.apply;
import static espelho.connector.postgres.TestReplica.source;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.SourcePosition;
import espelho.model.WriteCounts;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WritesIT extends ReplicaFixture {
  private static final String LOG_STATEMENTS =
      """
      create table log (n serial, entry text);
      create function log() returns trigger language plpgsql security definer as
        $$begin insert into log (entry) values (lower(left(current_query(), 4))); return null; end$$;
      create trigger log after insert on t for each statement execute function log();
      """;

  @Test
  void loadsByCopyAndIgnoresKeysThatAreAlreadyThere() {
    given("create table t (id int primary key, v text);" + LOG_STATEMENTS, "t ID");
    PostgresTarget target = replica.acquire();

    PlainTargetWrites.load(target, List.of(replica.load("t", "{'id':1,'v':'first'}")));
    var written =
        PlainTargetWrites.load(
            target, List.of(replica.load("t", "{'id':1,'v':'again'}", "{'id':2,'v':null}")));

    assertThat(written).containsEntry(source("t"), new WriteCounts(1, 1, 0, 0));
    assertThat(replica.rows("t")).containsExactly("1|first", "2|NULL");
    assertThat(replica.rows("log")).containsExactly("1|copy", "2|inse");
  }

  @Test
  void writesAtMostBatchRowsInOneStatement() {
    given("create table t (id int primary key);" + LOG_STATEMENTS, "t id");
    PostgresTarget target =
        replica.acquire(TestSettingsBuilder.settings(replica.database, s -> s.batchRows = 2));

    apply(target, replica.upsert("t", "{'id':1}", "{'id':2}", "{'id':3}", "{'id':4}", "{'id':5}"));

    assertThat(replica.rows("t")).hasSize(5);
    assertThat(replica.rows("log")).hasSize(3);
  }

  @Test
  void everyTypeArrivesAlikeByCopyAndByArrays() {
    given(
        """
        create extension citext; create type mood as enum ('ok', 'sad');
        create domain code as varchar(3); create domain feeling as mood;
        create table t (id int primary key, a bool, b int2, c int8, d float4, e float8, f numeric(9,2),
          g char(3), h code, i citext, j feeling, k bytea, l uuid, m date, n time, o timestamp,
          p timestamptz, q json, r jsonb, s varchar(2)[], u interval, v bit(3), w money, x xml);
        """,
        "t id");
    String binary =
        """
        'a':true,'b':2,'c':9007199254740993,'d':1.5,'e':0.1,'f':12.3,'g':'x','h':'abc','i':'Ab','j':'sad',
        'k':'AP8=','l':'00112233-4455-6677-8899-aabbccddeeff','m':'1582-10-10','n':'01:02:03',
        'o':'2026-01-02T03:04:05','p':'2026-01-02T03:04:05-03:00','q':{'a':1},'r':[1]""";
    String literal = ",'s':['ab',null],'u':'1 day','v':'101','w':1.5,'x':'<a/>'";
    PostgresTarget target = replica.acquire();

    PlainTargetWrites.load(target, List.of(replica.load("t", "{'id':1," + binary + "}")));
    PlainTargetWrites.load(target, List.of(replica.load("t", "{'id':2," + binary + literal + "}")));
    apply(
        target,
        replica.upsert("t", "{'id':1" + literal + "}"),
        replica.upsert("t", "{'id':3," + binary + literal + "}"));

    String values =
        """
        |t|2|9007199254740993|1.5|0.1|12.30|x  |abc|Ab|sad|\\x00ff|00112233-4455-6677-8899-aabbccddeeff\
        |1582-10-10|01:02:03|2026-01-02 03:04:05|2026-01-02 06:04:05+00|{"a":1}|[1]|{ab,NULL}|1 day|101|$1.50|<a/>""";
    assertThat(replica.rows("t")).containsExactly(1 + values, 2 + values, 3 + values);
  }

  @Test
  void partialRowsKeepOtherColumnsAndDrawNoDefaultsForRowsThatExist() {
    given(
        """
        create table t (id int generated always as identity primary key, name text not null,
          qty int default 7, seq serial, doubled int generated always as (qty * 2) stored);
        grant usage on t_seq_seq to $ROLE;
        """,
        "t id");
    PostgresTarget target = replica.acquire();

    apply(target, replica.upsert("t", "{'id':50,'name':'a'}"));
    apply(target, replica.upsert("t", "{'id':50,'qty':4}"));
    apply(target, replica.upsert("t", "{'id':50,'name':'b'}", "{'id':51,'name':'c'}"));
    apply(target, replica.upsert("t", "{'id':51}"));

    assertThat(replica.rows("t")).containsExactly("50|b|4|1|8", "51|c|7|2|14");
  }

  @Test
  void stepsApplyInOrderWithClearLoadsDeletesThenUpserts() {
    given(
        "create table t (id int primary key, v int default 0); insert into t values (9, 9)",
        "t id");
    List<Batch> first =
        List.of(
            replica.upsert("t", "{'id':1}"),
            replica.delete("t", "{'id':1}", "{'id':2}", "{'id':404}"),
            replica.load("t", "{'id':1,'v':1}", "{'id':2,'v':2}", "{'id':3,'v':3}"),
            Batch.clear(source("t"), SourcePosition.SNAPSHOT));

    var written =
        PlainTargetWrites.apply(
            replica.acquire(), List.of(first, List.of(replica.delete("t", "{'id':3}"))));

    assertThat(replica.rows("t")).containsExactly("1|0");
    assertThat(written).containsEntry(source("t"), new WriteCounts(3, 0, 1, 4));
  }

  @Test
  void keysCompareAsTheirIndexDoesWhateverTheSearchPath() {
    given(
        """
        create schema ext; create extension citext schema ext;
        create type mood as enum ('ok'); create domain feeling as mood;
        create table "we""ird?" (a ext.citext, b char(4), c feeling, "v;?" int, note text, primary key (a, b, c));
        create function unnest(text[]) returns setof text language sql as $$select 'hijacked'$$;
        alter role $ROLE set search_path = public, pg_catalog;
        """,
        "we\"ird? a,b,c");
    PostgresTarget target = replica.acquire();

    apply(
        target,
        replica.upsert(
            "we\"ird?",
            "{'a':'ab','b':'x','c':'ok','v;?':1}",
            "{'a':'z','b':'x','c':'ok','v;?':1}"));
    apply(
        target,
        replica.upsert("we\"ird?", "{'a':'AB','b':'x ','c':'ok','v;?':2}"),
        replica.delete("we\"ird?", "{'a':'Z','b':'x  ','c':'ok'}"));

    assertThat(replica.rows("\"we\"\"ird?\"")).containsExactly("AB|x   |ok|2|NULL");
  }

  @Test
  void swapsUniqueValuesAcrossBatchesDeletingOnlyTheRowsInTheWay() {
    given(
        """
        create table t (id int primary key, code text unique, v int, audit timestamptz, tags text[], paid money);
        insert into t select n, chr(64 + n), 0, '2026-01-02Z', '{a,"b c"}', 1.5 from generate_series(1, 3) n;
        create table gone (id int);
        create function gone() returns trigger language plpgsql as
          $$begin insert into gone values (old.id); return null; end$$;
        create trigger gone after delete on t for each row execute function gone();
        """,
        "t id");

    var written =
        apply(
            replica.acquire(),
            replica.upsert("t", "{'id':1,'code':'B'}", "{'id':3,'code':'Z'}"),
            replica.upsert("t", "{'id':2,'code':'A','v':5}"));

    String kept = "|2026-01-02 00:00:00+00|{a,\"b c\"}|$1.50";
    assertThat(replica.rows("t")).containsExactly("1|B|0" + kept, "2|A|5" + kept, "3|Z|0" + kept);
    assertThat(replica.rows("gone")).containsExactly("1", "2");
    assertThat(written).containsEntry(source("t"), new WriteCounts(0, 0, 3, 0));
  }

  @Test
  void renumbersWholeTablesUnderAnExclusionConstraint() {
    given(
        """
        create table t (id int primary key, place int, exclude (place with =));
        insert into t select n, n from generate_series(1, 1000) n;
        """,
        "t id");
    List<String> shifted =
        IntStream.rangeClosed(1, 1001)
            .mapToObj(n -> "{'id':%s,'place':%s}".formatted(n, n % 1001 + 1))
            .toList();

    apply(replica.acquire(), replica.batch(Batch.Kind.UPSERT, "t", shifted));

    assertThat(replica.database.rows("select count(*) from t where place = id % 1001 + 1"))
        .containsExactly("1001");
  }

  @Test
  void anIdentityColumnOutsideTheKeyTakesTheSourcesValue() {
    given(
        """
        create table t (code text primary key, id int generated always as identity, audit text not null);
        insert into t (code, audit) values ('a', 'seen'), ('b', 'seen');
        """,
        "t code");

    apply(replica.acquire(), replica.upsert("t", "{'code':'a','id':70}", "{'code':'b','id':2}"));

    assertThat(replica.rows("t")).containsExactly("a|70|seen", "b|2|seen");
  }

  @Test
  void storedBatchesFitColumnsThatWereAlteredSince() {
    given("create table t (id int primary key, a int, b varchar(3), c int, d int, e int)", "t id");
    Batch load =
        replica.load(
            "t",
            "{'id':1,'a':1,'b':'x','c':1,'d':1,'e':1}",
            "{'id':3,'a':1,'b':'x','c':1,'d':1,'e':1}");
    Batch upsert = replica.upsert("t", "{'id':2,'a':2,'b':'y','c':2,'d':2,'e':2}");
    Batch delete = replica.delete("t", "{'id':3}");
    replica.database.execute(
        """
        alter table t alter id type bigint, alter a type text, alter b type text, drop c, alter d type real;
        alter table t rename e to f;
        """);
    PostgresTarget target = replica.acquire();

    PlainTargetWrites.load(target, List.of(load));
    apply(target, upsert, delete);

    assertThat(replica.rows("t")).containsExactly("1|1|x|1|1", "2|2|y|2|2");
  }

  @Test
  void neverCommitsBytesIntoColumnsWhoseTypeChangedUnderIt() {
    given("create table t (id int primary key, v int)", "t id");
    PostgresTarget target = replica.acquire();
    List<Batch> load = List.of(replica.load("t", "{'id':1,'v':5}"));
    replica.database.execute("alter table t alter v type real");

    TestReplica.assertFails(
        () -> PlainTargetWrites.load(target, load), EspelhoException.Kind.TRANSIENT, "public.t");
    target.acquire("again");
    PlainTargetWrites.load(target, load);

    assertThat(replica.rows("t")).containsExactly("1|5");
  }

  @Test
  void writesPartitionsButNeverTablesThatInherit() {
    given(
        """
        create table parts (id int primary key, v int) partition by hash (id);
        create table p0 partition of parts for values with (modulus 1, remainder 0);
        revoke all on p0 from $ROLE;
        create table t (id int primary key, v int, audit int); create table heir () inherits (t);
        insert into parts values (9, 9); insert into heir values (1, 0), (2, 0);
        """,
        "parts id",
        "t id");
    PostgresTarget target = replica.acquire();

    target.truncate(List.of(source("parts"), source("t")));
    PlainTargetWrites.load(
        target, List.of(replica.load("parts", "{'id':1,'v':1}", "{'id':2,'v':1}")));
    apply(target, replica.upsert("parts", "{'id':1,'v':5}"), replica.delete("parts", "{'id':2}"));
    apply(target, replica.upsert("t", "{'id':1,'v':5}"), replica.delete("t", "{'id':2}"));

    assertThat(replica.rows("parts")).containsExactly("1|5");
    assertThat(replica.rows("only t")).containsExactly("1|5|NULL");
    assertThat(replica.rows("heir")).containsExactly("1|0|NULL", "2|0|NULL");
  }

  @Test
  void foreignKeysNeitherHoldUpRowsNorCascade() {
    given(
        """
        create table head (id int primary key);
        create table line (id int primary key, head int references head on delete cascade);
        insert into head values (1); insert into line values (1, 1);
        grant set on parameter session_replication_role to $ROLE;
        """,
        "head id",
        "line id");
    PostgresTarget target = replica.acquire();

    target.truncate(List.of(source("head")));
    PlainTargetWrites.load(
        target,
        IntStream.range(2, 60)
            .mapToObj(n -> replica.load("line", "{'id':" + n + ",'head':7}"))
            .toList());
    assertThat(replica.rows("head")).isEmpty();
    assertThat(replica.rows("line")).hasSize(59);

    target.truncate(List.of(source("head"), source("line")));
    assertThat(replica.rows("line")).isEmpty();
  }
}
