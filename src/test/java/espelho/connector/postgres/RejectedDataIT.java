package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.apply;
import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.model.EspelhoException.Kind.BAD_RECORD;
import static espelho.model.EspelhoException.Kind.MISCONFIGURED;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.SourcePosition;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Each value that must stay out of messages contains "secret", which assertFails looks for. */
class RejectedDataIT extends ReplicaFixture {
  @Test
  void namesTheRowAndColumnOfValuesThatDoNotFitAndCutsNothing() {
    given("create table t (id int primary key, a text, b text, c text, d text)", "t id");
    Batch tooLong =
        replica.load("t", "{'id':1,'a':'ok'}", "{'id':2,'a':'secret'}", "{'id':3,'a':'ok'}");
    Batch tooLongForDomain = replica.upsert("t", "{'id':1,'a':'ok','b':'secret'}");
    Batch noNumber = replica.upsert("t", "{'id':1,'c':'secret'}");
    Batch tooManyBits = replica.upsert("t", "{'id':1,'d':'1111'}");
    replica.database.execute(
        """
        create domain code as char(3);
        alter table t alter a type varchar(3), alter b type code, alter c type int using 0,
          alter d type bit(3) using null;
        """);
    PostgresTarget target = replica.acquire();

    assertFails(
        () -> PlainTargetWrites.load(target, List.of(tooLong)),
        BAD_RECORD,
        "offset 1",
        "public.t",
        "column a",
        "too long");
    assertFails(() -> apply(target, tooLongForDomain), BAD_RECORD, "offset 3", "column b");
    assertFails(() -> apply(target, noNumber), BAD_RECORD, "offset 4", "column c (integer)");
    assertFails(() -> apply(target, tooManyBits), BAD_RECORD, "offset 5", "column d");
    assertThat(replica.rows("t")).isEmpty();
  }

  @Test
  void namesTheConstraintAndRollsBackEveryTable() {
    given(
        """
        create table fine (id int primary key);
        create table t (id int primary key, code text constraint one_code unique, must int not null,
          qty int constraint positive check (qty > 0),
          late text constraint one_late unique deferrable initially deferred);
        insert into t values (1, 'secret', 0, 1, 'secret');
        """,
        "fine id",
        "t id");
    PostgresTarget target = replica.acquire();
    Batch fine = replica.upsert("fine", "{'id':1}");

    assertFails(
        () -> apply(target, fine, replica.upsert("t", "{'id':2,'code':'secret','must':0}")),
        BAD_RECORD,
        "offset 1",
        "one_code");
    assertFails(
        () ->
            PlainTargetWrites.load(
                target, List.of(replica.load("t", "{'id':2,'code':'secret','must':0}"))),
        BAD_RECORD,
        "offset 2",
        "one_code");
    assertFails(
        () -> apply(target, fine, replica.upsert("t", "{'id':2,'code':'secret2'}")),
        BAD_RECORD,
        "offset 3",
        "column must",
        "NOT NULL");
    assertFails(
        () -> apply(target, fine, replica.upsert("t", "{'id':1,'qty':0}")),
        BAD_RECORD,
        "offset 4",
        "positive");
    assertFails(
        () -> apply(target, fine, replica.upsert("t", "{'id':2,'must':0,'late':'secret'}")),
        BAD_RECORD,
        "offset 5",
        "one_late");
    assertThat(replica.rows("fine")).isEmpty();
  }

  @Test
  void noticesTriggersThatSwallowRowsAndQuotesNoneThatRaise() {
    given(
        """
        create table t (id int primary key, v text); insert into t values (1, 'old');
        create function picky() returns trigger language plpgsql as $$begin
          if new.v = 'secret' then raise 'no %', new.v; end if;
          if new.v = 'secret2' then raise insufficient_privilege using message = new.v; end if;
          return case when new.v = 'welcome' then new end; end$$;
        create trigger picky before insert or update or delete on t for each row execute function picky();
        """,
        "t id");
    PostgresTarget target = replica.acquire();

    assertFails(
        () ->
            PlainTargetWrites.load(
                target, List.of(replica.load("t", "{'id':2,'v':'welcome'}", "{'id':3,'v':'x'}"))),
        BAD_RECORD,
        "skipped",
        "offset 1");
    assertFails(
        () -> apply(target, replica.upsert("t", "{'id':1,'v':'x'}")),
        BAD_RECORD,
        "skipped",
        "offset 2");
    assertFails(
        () -> apply(target, replica.delete("t", "{'id':7}", "{'id':1}")),
        BAD_RECORD,
        "skipped",
        "offset 4");
    assertFails(
        () -> apply(target, replica.upsert("t", "{'id':1,'v':'secret'}")),
        BAD_RECORD,
        "trigger",
        "offset 5");
    assertFails(
        () -> apply(target, replica.upsert("t", "{'id':1,'v':'secret2'}")),
        MISCONFIGURED,
        "trigger");
    assertFails(
        () -> apply(target, Batch.clear(TestReplica.source("t"), SourcePosition.SNAPSHOT)),
        MISCONFIGURED,
        "kept rows");
    assertThat(replica.rows("t")).containsExactly("1|old");
  }

  @Test
  void acceptsTriggersThatSkipUpdatesWhichChangeNothing() {
    given(
        """
        create table t (id int primary key, v char(3), doc json); insert into t values (1, 'a', '[]');
        create trigger lazy before update on t for each row execute function suppress_redundant_updates_trigger();
        """,
        "t id");

    apply(
        replica.acquire(),
        replica.upsert("t", "{'id':1,'v':'a','doc':[]}", "{'id':2,'v':'b','doc':[]}"));

    assertThat(replica.rows("t")).containsExactly("1|a  |[]", "2|b  |[]");
  }

  @Test
  void loadsUnderRowSecurityAndNoticesWhatPoliciesHoldBack() {
    given(
        """
        create table t (id int primary key, v int); alter table t enable row level security;
        create policy r on t for select using (true); create policy a on t for insert with check (id < 10);
        create policy w on t for update using (id > 1); create policy d on t for delete using (id > 1);
        """,
        "t id");
    PostgresTarget target = replica.acquire();

    PlainTargetWrites.load(target, List.of(replica.load("t", "{'id':1,'v':1}")));

    assertFails(
        () -> apply(target, replica.upsert("t", "{'id':1,'v':2}")),
        BAD_RECORD,
        "skipped",
        "offset 1");
    assertFails(
        () -> apply(target, replica.delete("t", "{'id':1}")), BAD_RECORD, "skipped", "offset 2");
    assertFails(
        () -> apply(target, replica.upsert("t", "{'id':10,'v':2}")),
        BAD_RECORD,
        "policy refuses",
        "offset 3");
    assertThat(replica.rows("t")).containsExactly("1|1");
  }

  @Test
  void rejectsStoredValuesThatWouldChangeTheirMeaningInTheColumnsNewType() {
    given("create table t (id int primary key, at timestamp, raw bytea)", "t id");
    Batch time = replica.upsert("t", "{'id':1,'at':'2026-01-02T03:04:05'}");
    Batch bytes = replica.upsert("t", "{'id':1,'raw':'AP8='}");
    replica.database.execute("alter table t alter at type timestamptz, alter raw type text");
    PostgresTarget target = replica.acquire();

    assertFails(() -> apply(target, time), MISCONFIGURED, "column at as timestamp");
    assertFails(() -> apply(target, bytes), MISCONFIGURED, "column raw as bytea");
  }

  @Test
  void stopsWhenTheTargetNoLongerMeetsTheRules() {
    given("create table t (id int primary key); insert into t values (1)", "t id");
    PostgresTarget target = replica.acquire();
    Batch delete = replica.delete("t", "{'id':1}");

    replica.database.execute("revoke delete on t from $ROLE");
    assertFails(() -> apply(target, delete), MISCONFIGURED, "public.t", "permission denied");

    replica.database.execute(
        """
        grant delete on t to $ROLE;
        create table mine (id int constraint mine_fk references t on delete cascade);
        insert into mine values (1);
        """);
    assertFails(() -> apply(target, delete), EspelhoException.Kind.TRANSIENT, "definition");
    assertFails(() -> target.acquire("again"), MISCONFIGURED, "mine_fk");
    assertThat(replica.rows("mine")).containsExactly("1");
  }
}
