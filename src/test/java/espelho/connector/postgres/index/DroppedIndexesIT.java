package espelho.connector.postgres.index;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.connector.postgres.ReplicaFixture;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.TableWriter;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which indexes a load drops, and that each comes back as it was, or is reported with its DDL. */
class DroppedIndexesIT extends ReplicaFixture {
  private static final String ITEM =
      """
      create schema espelho authorization $ROLE;
      grant create on schema public to $ROLE;
      create table item (id int primary key, code varchar(20), doc jsonb, n int not null default 0);
      alter table item owner to $ROLE;
      """;
  private static final String WITH_CODE = ITEM + "create unique index item_code on item (code);";
  private static final String CODE_DDL =
      "CREATE UNIQUE INDEX \"item_code\" ON \"public\".\"item\" USING btree (code);";

  private final DroppedIndexTable store = new DroppedIndexTable("espelho", "erp");
  private PostgresSession session;

  @AfterEach
  void disconnect() {
    session.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyPartOfADefinitionComesBack(boolean concurrently) throws SQLException {
    given(
        ITEM
            + """
        create schema "Odd"; create extension pg_trgm schema "Odd";
        create function "Odd".twice(int) returns int immutable set search_path = '' return $1 * 2;
        create unique index "It's ""odd; ?" on item (code collate "C" desc nulls last) include (n) with (fillfactor = 70);
        comment on index "It's ""odd; ?" is E'a \\\\ isn''t {fn x} ?';
        alter table item cluster on "It's ""odd; ?";
        create index item_doc on item using gin (doc jsonb_path_ops) with (fastupdate = off) where doc ? E'a\\\\;b';
        create index item_like on item using gist (code "Odd".gist_trgm_ops (siglen = 32));
        create index item_twice on item (n, "Odd".twice(n));
        alter index item_twice alter column 2 set statistics 500;
        alter role $ROLE set search_path = "Odd", public;
        alter role $ROLE set standard_conforming_strings = off;
        alter role $ROLE set quote_all_identifiers = on;
        """,
        "item id");
    replica.database.execute("alter database $ROLE set allow_in_place_tablespaces = on");
    replica.database.execute("create tablespace $ROLE owner $ROLE location ''");
    replica.database.execute(
        "alter index item_like set tablespace $ROLE; alter role $ROLE set default_tablespace = $ROLE");
    List<String> before = definitions();

    empty(false);
    assertThat(indexes()).containsExactly("item_pkey");
    replica.database.execute("insert into item values (1, 'a', '{}', 3)");

    assertThat(buildAll(concurrently)).isEmpty();
    assertThat(definitions()).isEqualTo(before);
    assertThat(recorded()).isEmpty();
    assertThat(replica.database.rows("select attname from pg_stats where tablename = 'item_twice'"))
        .containsExactly("twice");
  }

  @Test
  void anIndexThatSomethingNeedsStays() throws SQLException {
    given(
        """
        create schema espelho authorization $ROLE; grant create on schema public to $ROLE;
        create table item (serial int primary key, id int, a int unique, b int, c int not null, d int, e int, r int4range, exclude using gist (r with &&));
        create unique index the_key on item (id) include (a);
        create unique index referenced on item (b);
        create unique index identity on item (c);
        alter table item replica identity using index identity, add foreign key (d) references item (b), owner to $ROLE;
        grant set on parameter session_replication_role to $ROLE;
        create function loose(int) returns int immutable language plpgsql as 'begin return $1; end';
        create index needs_a_path on item (loose(e));
        create index in_a_view on item (e); create view sizes as select pg_relation_size('in_a_view');
        create index of_an_extension on item (e); alter index of_an_extension depends on extension plpgsql;
        create index invalid on item (e); update pg_index set indisvalid = false where indexrelid = 'invalid'::regclass;
        create schema closed; create extension pg_trgm schema closed; revoke usage on schema closed from $ROLE;
        create index out_of_reach on item using gin ((e::text) closed.gin_trgm_ops);
        create unique index plain_unique on item (e);
        create index plain on item (id);
        """,
        "item id");
    List<String> before = indexes();

    empty(false);

    assertThat(recorded()).containsExactly("plain", "plain_unique");
    assertThat(indexes()).hasSize(before.size() - 2).doesNotContain("plain", "plain_unique");
  }

  @Test
  void onlyAPlainTableThatIsTruncatedAndOwnedLosesIndexes() throws SQLException {
    given(
        WITH_CODE
            + """
        create index item_n on item (n);
        create table parted (id int primary key, n int) partition by hash (id);
        create table part partition of parted for values with (modulus 1, remainder 0);
        create table parent (id int primary key, n int); create table child (id int primary key references parent);
        create table others (id int primary key, n int);
        create index on parted (n); create index on parent (n); create index on others (n);
        alter table parted owner to $ROLE; alter table part owner to $ROLE; alter table parent owner to $ROLE;
        grant set on parameter session_replication_role to $ROLE;
        """,
        "item id",
        "parted id",
        "parent id",
        "child id",
        "others id");

    empty(true);

    assertThat(recorded()).containsExactly("item_n");
    assertThat(indexes())
        .contains("item_code", "parted_n_idx", "part_n_idx", "parent_n_idx", "others_n_idx");
  }

  @Test
  void aRollbackKeepsTheIndexAndARepeatKeepsItsOneRecord() throws SQLException {
    given(WITH_CODE, "item id");
    List<TableWriter> writers = writers();
    assertThatThrownBy(
            () ->
                session.inTransaction(
                    () -> {
                      new IndexDropper(session, store, false).empty(writers);
                      session.execute("select 1 / 0");
                    }))
        .hasMessageContaining("division by zero");
    assertThat(indexes()).contains("item_code");
    assertThat(recorded()).isEmpty();

    empty(false);
    empty(false);

    assertThat(recorded()).containsExactly("item_code");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter table item rename to thing; create table item (id int primary key, code text)",
        "drop table item; create table item (id int primary key, code text); alter table item owner to $ROLE"
      })
  void aRecordFollowsItsTable(String change) throws SQLException {
    given(WITH_CODE, "item id");
    empty(false);
    replica.database.execute(change);

    assertThat(buildAll(false)).isEmpty();

    assertThat(
            replica.database.rows("select tablename from pg_indexes where indexname = 'item_code'"))
        .containsExactly(change.contains("thing") ? "thing" : "item");
  }

  @Test
  void aRecordOutlivesItsTableAndPassesToWhoeverMapsIt() throws SQLException {
    given(WITH_CODE, "item id");
    empty(false);
    DroppedIndexTable other = new DroppedIndexTable("espelho", "other");
    assertThat(other.read(session, List.of())).isEmpty();

    other.adopt(session, other.read(session, List.of(new TableName("public", "item"))).get(0));
    replica.database.execute("drop table item");

    assertThat(recorded()).isEmpty();
    assertThat(other.read(session, List.of()).get(0).finding().toString())
        .contains("no longer exists", CODE_DDL);
  }

  @Test
  void anIndexMadeByHandCountsEvenIfPostgresqlWordsItAnew() throws SQLException {
    given(
        ITEM
            + "create index few on item (n) where code in ('a', 'b'); comment on index few is 'kept'",
        "item id");
    empty(false);
    DroppedIndex few = store.read(session, List.of()).get(0);
    assertThat(few.rebuiltBody).isNotEqualTo(few.definition.body());
    replica.database.execute(few.definition.create(few.table(), false));

    assertThat(buildAll(false)).isEmpty();

    assertThat(replica.database.rows("select obj_description('few'::regclass)"))
        .containsExactly("kept");
    assertThat(recorded()).isEmpty();
  }

  @Test
  void aLeftoverIsReplacedOnlyIfItIsThisIndex() throws SQLException {
    given(WITH_CODE, "item id");
    empty(false);
    String invalidate =
        "; update pg_index set indisvalid = false where indexrelid = 'item_code'::regclass";
    replica.database.execute("create index item_code on item (n)" + invalidate);
    assertReported("Another index has taken its name");
    assertThat(indexes()).contains("item_code");

    replica.database.execute("drop index item_code; " + CODE_DDL + invalidate);

    assertThat(buildAll(true)).isEmpty();
    assertThat(replica.database.rows("select from pg_index where not indisvalid")).isEmpty();
  }

  @Test
  void aDuplicateIsReportedWithoutItsValueAndLeavesNothingBehind() throws SQLException {
    given(WITH_CODE, "item id");
    empty(false);
    replica.database.execute("insert into item values (1, 'secret'), (2, 'secret')");

    assertThat(assertReported("Two rows have the same value").kind())
        .isEqualTo(EspelhoException.Kind.BAD_RECORD);

    assertThat(indexes()).containsExactly("item_pkey");
  }

  @Test
  void aFullDiskLeavesNothingBehind() throws SQLException {
    given(
        ITEM
            + """
        create function full_disk(int) returns int immutable language plpgsql set search_path = '' as 'begin raise disk_full; end';
        create index item_n on item (full_disk(n))""",
        "item id");
    empty(false);
    replica.database.execute("insert into item values (1)");

    assertThat(buildAll(true)).singleElement().matches(EspelhoException::isTransient);

    assertThat(indexes()).containsExactly("item_pkey");
    assertThat(recorded()).containsExactly("item_n");
  }

  @Test
  void aDroppedColumnIsReportedUntilTheIndexIsGivenUp() throws SQLException {
    given(WITH_CODE, "item id");
    empty(false);
    DroppedIndex known = store.read(session, List.of()).get(0);
    replica.database.execute("alter table item drop code");

    String message = assertReported("column \"code\" does not exist").getMessage();
    replica.database.execute(message.substring(message.indexOf("DELETE FROM")));

    assertThat(new IndexBuild(session, store, false).run(known)).isEmpty();
  }

  @Test
  void definitionsThatAnotherRoleMayWriteAreNotRun() throws SQLException {
    given(
        WITH_CODE
            + "create role $ROLE_app; alter default privileges for role $ROLE grant all on tables to $ROLE_app",
        "item id");
    empty(false);
    assertThat(
            replica.database.rows(
                "select has_table_privilege('$ROLE_app', 'espelho.dropped_indexes', 'insert, update')"))
        .containsExactly("f");
    replica.database.execute("grant update (body) on espelho.dropped_indexes to $ROLE_app");

    String message = assertReported("_app may write espelho.dropped_indexes").getMessage();
    assertThat(indexes()).containsExactly("item_pkey");

    replica.database.execute(
        message.substring(message.indexOf("ALTER TABLE"), message.indexOf("Its definition")));
    assertThat(buildAll(false)).isEmpty();
  }

  @Test
  void aLaterFormatIsRefused() throws SQLException {
    given(WITH_CODE, "item id");
    empty(false);
    replica.database.execute("update espelho.dropped_indexes set format = 2");

    assertThatThrownBy(this::recorded).hasMessageContaining("later release");
  }

  private EspelhoException assertReported(String cause) throws SQLException {
    List<EspelhoException> failures = buildAll(true);
    assertThat(failures).hasSize(1);
    assertThat(failures.get(0))
        .hasNoCause()
        .hasMessageContainingAll(cause, CODE_DDL)
        .hasMessageNotContaining("secret");
    assertThat(recorded()).containsExactly("item_code");
    return failures.get(0);
  }

  private List<TableWriter> writers() throws SQLException {
    if (session == null) {
      session = new SessionFactory(replica.database.settings()).open("test");
    }
    // The table child is mapped, and is not being loaded.
    return replica.bindings.stream()
        .map(TableBinding::source)
        .filter(source -> !source.name().equals("child"))
        .map(LockedTables.read(session, replica.bindings)::writer)
        .toList();
  }

  private void empty(boolean keepsUnique) throws SQLException {
    List<TableWriter> writers = writers();
    session.inTransaction(() -> new IndexDropper(session, store, keepsUnique).empty(writers));
  }

  private List<EspelhoException> buildAll(boolean concurrently) throws SQLException {
    return store.read(session, List.of()).stream()
        .flatMap(index -> new IndexBuild(session, store, concurrently).run(index).stream())
        .toList();
  }

  private List<String> recorded() throws SQLException {
    return store.read(session, List.of()).stream().map(DroppedIndex::name).toList();
  }

  private List<String> indexes() {
    return replica.database.rows(
        "select indexname from pg_indexes where schemaname = 'public' order by 1");
  }

  private List<String> definitions() {
    return replica.database.rows(
        """
        select pg_get_indexdef(c.oid), indisvalid, indisclustered, reltablespace, obj_description(c.oid),
          array(select attstattarget from pg_attribute where attrelid = c.oid order by attnum)
        from pg_index join pg_class c on c.oid = indexrelid where indrelid = 'item'::regclass order by 1""");
  }
}
