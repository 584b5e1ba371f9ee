package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.connector.postgres.TestReplica.source;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.postgres.PostgresServer;
import espelho.model.EspelhoException;
import espelho.model.LoadPlan;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StagedLoadIT {

  private static final Set<TableName> ITEM = Set.of(source("item"));
  private static final Map<TableName, LoadPlan> PLAN =
      Map.of(source("item"), new LoadPlan("1", LoadPlan.Method.STAGED, false));

  private TestReplica replica;
  private PostgresTarget target;

  @BeforeEach
  void beginAStagedLoad() {
    replica =
        new TestReplica(
            PostgresServer.shared()
                .createDatabase(
                    """
        create schema espelho authorization $ROLE;
        create table item (gone int, id int generated always as identity primary key, code text unique, doc json,
                           shout text generated always as (upper(code)) stored);
        alter table item drop gone;
        create view codes as select id, shout from item;
        insert into item (code) values ('a'), ('b'), ('c'), ('stale')
        """),
            "item id");
    target = replica.acquire();
    target.createStagingTable(source("item"));
    target.routeToStaging(ITEM);
  }

  @AfterEach
  void close() {
    replica.close();
  }

  private void publish(Map<TableName, LoadPlan> plan) {
    target.routeToStaging(Set.of());
    target.publish(plan);
  }

  @Test
  void rowsStayInStagingUntilPublishedAndEqualRowsAreNotRewritten() {
    List<String> version = replica.database.rows("select xmin from item where id = 3");
    PlainTargetWrites.load(
        target,
        List.of(
            replica.load(
                "item", "{'id':1,'code':'b'}", "{'id':3,'code':'c'}", "{'id':8,'code':'x'}")));
    TestReplica.apply(
        target,
        replica.delete("item", "{'id':8}"),
        replica.upsert("item", "{'id':2,'code':'a'}", "{'id':9,'code':'new'}"));
    assertThat(replica.rows("codes")).containsExactly("1|A", "2|B", "3|C", "4|STALE");

    publish(PLAN);
    // As after a crash between the commit and the marker.
    publish(PLAN);

    assertThat(replica.rows("codes")).containsExactly("1|B", "2|A", "3|C", "9|NEW");
    assertThat(replica.database.rows("select xmin from item where id = 3")).isEqualTo(version);
    target.dropStagingTables(ITEM);
    assertThat(
            replica.database.rows("select tablename from pg_tables where schemaname = 'espelho'"))
        .isEmpty();
  }

  @Test
  void targetOnlyColumnsKeepTheirValues() {
    restartLoadAfter(
        """
      alter table item add note text default 'new', add serial int generated always as identity unique;
      update item set note = 'note ' || id, doc = '[]'
      """);
    PlainTargetWrites.load(
        target,
        List.of(
            replica.load(
                "item", "{'id':9,'code':'x'}", "{'id':3,'code':'c'}", "{'id':2,'code':'z'}")));
    // Which columns the source fills must outlast the job. One that is only ever null is filled
    // too.
    TestReplica.apply(target, replica.upsert("item", "{'id':2,'doc':null}"));
    target.acquire("again");

    publish(PLAN);

    assertThat(replica.database.rows("select id, code, doc, note, serial from item order by id"))
        .containsExactly("2|z|NULL|note 2|2", "3|c|NULL|note 3|3", "9|x|NULL|new|5");
  }

  @Test
  void rowsThatSwapAUniqueValueKeepTheirTargetOnlyColumns() {
    restartLoadAfter("update item set doc = to_json(id)");
    TestReplica.apply(target, replica.upsert("item", "{'id':1,'code':'b'}", "{'id':2,'code':'a'}"));

    publish(PLAN);

    assertThat(replica.rows("item")).containsExactly("1|b|1|B", "2|a|2|A");
  }

  @Test
  void aStagingTableOfAnEarlierReleaseReplacesEveryColumn() {
    restartLoadAfter("update item set doc = to_json(id)");
    PlainTargetWrites.load(target, List.of(replica.load("item", "{'id':1,'code':'a'}")));
    String staging =
        replica
            .database
            .rows("select tablename from pg_tables where schemaname = 'espelho'")
            .get(0);
    replica.database.execute("comment on column espelho." + staging + ".doc is null");

    publish(PLAN);

    assertThat(replica.rows("item")).containsExactly("1|a|NULL|A");
  }

  @Test
  void aTriggerThatKeepsAnOldRowStopsThePublication() {
    restartLoadAfter(
        """
      create function keep() returns trigger language plpgsql as 'begin return null; end';
      create trigger keep before update or delete on item for each row when (old.id = 1) execute function keep()
      """);
    PlainTargetWrites.load(target, List.of(replica.load("item", "{'id':1,'code':'z'}")));

    assertFails(() -> publish(PLAN), EspelhoException.Kind.MISCONFIGURED, "a trigger or policy");
    assertThat(replica.rows("item")).hasSize(4);
  }

  @Test
  void anUpdateTriggerCannotAlterWhatIsPublished() {
    restartLoadAfter(
        """
      create function undo() returns trigger language plpgsql as 'begin return old; end';
      create trigger undo before update on item for each row execute function undo()
      """);
    PlainTargetWrites.load(target, List.of(replica.load("item", "{'id':1,'code':'z'}")));

    publish(PLAN);

    assertThat(replica.rows("codes")).containsExactly("1|Z");
  }

  private void restartLoadAfter(String sql) {
    replica.database.execute(sql);
    target.acquire("again");
    target.createStagingTable(source("item"));
    target.routeToStaging(ITEM);
  }

  @Test
  void anEmptyLoadReplacesRowsOnlyIfAllowed() {
    assertFails(
        () -> publish(PLAN), EspelhoException.Kind.MISCONFIGURED, "public.item", "allow_empty");
    assertThat(replica.rows("item")).hasSize(4);

    publish(Map.of(source("item"), new LoadPlan("1", LoadPlan.Method.STAGED, true)));
    assertThat(replica.rows("item")).isEmpty();
  }

  @Test
  void aLoadThatBreaksAConstraintLeavesTheTableAsItWas() {
    PlainTargetWrites.load(
        target,
        List.of(replica.load("item", "{'id':1,'code':'secret'}", "{'id':2,'code':'secret'}")));

    assertFails(() -> publish(PLAN), EspelhoException.Kind.BAD_RECORD, "item_code_key");
    assertThat(replica.rows("item")).hasSize(4);
  }

  @Test
  void aColumnAddedDuringTheLoadIsNotPublishedEmpty() {
    PlainTargetWrites.load(target, List.of(replica.load("item", "{'id':1,'code':'a'}")));
    replica.database.execute("alter table item add price int");
    target.release();
    target = replica.acquire();

    assertFails(
        () -> publish(PLAN), EspelhoException.Kind.MISCONFIGURED, "columns changed", "load_suffix");
  }

  @Test
  void aStagingTableThatSomeoneDroppedDoesNotCountAsPublished() {
    PlainTargetWrites.load(target, List.of(replica.load("item", "{'id':1,'code':'a'}")));
    replica.database.execute("drop schema espelho cascade");

    assertFails(
        () -> publish(PLAN), EspelhoException.Kind.LOST_POSITION, "public.item", "load_suffix");
  }

  @Test
  void aStagingTableThatIsGoneStopsTheJob() {
    target.release();
    replica.database.execute("drop schema espelho cascade");
    target = replica.acquire();

    assertFails(
        () -> target.routeToStaging(ITEM),
        EspelhoException.Kind.LOST_POSITION,
        "public.item",
        "load_suffix");
  }
}
