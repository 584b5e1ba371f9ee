package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.mappings;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.PostgresSettings;
import espelho.config.SecretText;
import espelho.config.TableMapping;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.ColumnType;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TargetCheckIT {
  private TestDatabase database;
  private CheckFindings findings;

  @Test
  void bindsNamesWithoutRegardToCaseAndResolvesDomainsAndArrays() {
    given(
        """
        create schema "Vendas"; create domain code as varchar(3) not null default 'x';
        create type public.date as enum ('first');
        create table "Vendas"."Itens" (item_id int, gone int, pedido_id int8, c code, tags varchar(2)[], d public.date);
        alter table "Vendas"."Itens" drop gone;
        create unique index on "Vendas"."Itens" (pedido_id, item_id) include (c);
        """);

    PostgresTargetCheck.Result result = check("vendas.itens ITEM_ID,PEDIDO_ID");

    assertThat(findings.problems()).isEmpty();
    assertThat(findings.warnings()).isEmpty();
    TableBinding binding = result.bindings().get(0);
    assertThat(binding.target()).isEqualTo(new TableName("Vendas", "Itens"));
    assertThat(binding.key())
        .extracting(TargetColumn::name)
        .containsExactly("pedido_id", "item_id");
    assertThat(binding.columns().get(2))
        .isEqualTo(
            new TargetColumn(
                4,
                "c",
                new ColumnType("varchar", "public.code", 7, false, null),
                true,
                true,
                false));
    assertThat(binding.columns().get(3).type().element().modifier()).isEqualTo(6);
    assertThat(binding.columns().get(4).type().wireType()).isEqualTo(WireType.TEXT);
    assertThat(result.server().database()).isEqualTo(database.name());
  }

  @Test
  void listsEveryProblemAtOnceWithRemediesThatRun() {
    given(
        """
        create schema closed; create table closed.t (id int primary key); revoke usage on schema closed from $ROLE;
        create table no_index (id int); create unique index part on no_index (id) where id > 0;
        create unique index on no_index ((id + 0));
        create table late (id int constraint late_key primary key deferrable);
        create table no_grant (id int primary key); revoke truncate, update on no_grant from $ROLE;
        create table counted (id serial primary key, n serial);
        create table derived (a int, id int generated always as (a) stored primary key);
        create unlogged table fleeting (id int primary key);
        create table ruled (id int primary key); create rule nope as on delete to ruled do instead nothing;
        create table secured (id int primary key); alter table secured enable row level security;
        create policy few on secured using (id > 0);
        create table head (id int primary key); create table outsider (id int constraint out_fk references head);
        create table line (id int primary key, up int constraint line_fk references line);
        alter role $ROLE set default_transaction_read_only = on;
        """);
    String[] tables =
        Stream.of(
                "closed.t no_index late no_grant counted derived fleeting ruled secured head line"
                    .split(" "))
            .map(table -> table + " id")
            .toArray(String[]::new);

    check(tables);
    assertProblems(
        "read-only",
        "schema closed",
        "no_index has no unique index on exactly (id); part is partial",
        "late_key on the key of public.late is deferrable",
        "lacks UPDATE, TRUNCATE on public.no_grant",
        "derived is generated",
        "fleeting is unlogged",
        "rule nope",
        "running SELECT on every row",
        "outsider is not mapped",
        "line_fk on public.line");
    assertThat(findings.warnings()).asString().contains("default of n in public.counted");

    findings.problems().forEach(problem -> database.execute(problem.remedy().split("[Rr]un: ")[1]));
    assertThat(check(tables).bindings()).hasSize(tables.length);
    assertProblems();
  }

  @Test
  void refusesNamesThatAreMissingOrAmbiguous() {
    given(
        """
        create table orders (id int primary key, total int); create view seen as select 1 id;
        create table "Twin" (id int); create table "TWIN" (id int);
        create table pair ("Id" int unique, "ID" int unique); create table other (codigo int primary key);
        """);
    ColumnNameRules rules = new ColumnNameRules(false, Map.of("SUM", "totl"), List.of("ID"));
    List<TableMapping> all =
        new ArrayList<>(
            mappings("pubic.t id", "ordres id", "seen id", "twin id", "pair id", "other codig"));
    all.add(TestReplica.mapping("orders id", rules));

    assertThat(check(database.settings(), all).bindings()).isEmpty();

    assertProblems(
        "Did you mean public?",
        "Did you mean orders?",
        "seen is a view",
        "could be \"TWIN\" or \"Twin\"",
        "could be \"Id\" or \"ID\"",
        "Did you mean codigo?",
        "Did you mean total?",
        "is excluded");
  }

  @Test
  void refusesKeysWhoseEqualityItCannotFollow() {
    given(
        """
        create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        create table loose (id text collate loose primary key); create table doc (id jsonb primary key);
        create table span (id interval primary key); create table twice (id int primary key);
        create table broken (id int); create unique index broken_key on broken (id);
        update pg_index set indisvalid = false where indexrelid = 'broken_key'::regclass;
        """);

    check("loose id", "doc id", "span id", "twice id,ID", "broken id");

    assertProblems(
        "nondeterministic", "type jsonb", "type interval", "twice", "broken_key is invalid");
  }

  @Test
  void refusesDatabasesThatMangleTextOrFoldCaseDifferently() throws SQLException {
    given("select 1");
    database.execute("create database $ROLE_latin encoding 'LATIN1' locale 'C' template template0");
    String latin = database.name() + "_latin";
    new TestDatabase(database.server(), latin, "")
        .execute(
            "create extension citext; create table t (id citext primary key); grant all on t to public");

    check(TestSettingsBuilder.settings(database, s -> s.database = latin), mappings("t id"));

    assertProblems("encoding LATIN1", "LC_CTYPE");
  }

  @Test
  void refusesOverlappingTargetsAndSeesThroughPartitions() {
    given(
        """
        create table t (id int primary key);
        create table whole (id int primary key) partition by list (id);
        create table part partition of whole for values in (1);
        create unlogged table loose partition of whole for values in (2);
        create table outsider (id int constraint to_loose references t);
        """);

    check("t id", "T id", "whole id", "part id");

    assertProblems(
        "Both dbo.t and dbo.T", "a partition of public.whole", "whole is unlogged", "to_loose");
  }

  @Test
  void warnsOfWhatWorksButMaySurprise() {
    given(
        """
        create table lookup (id int primary key);
        create table t (id int primary key, kind int references lookup); create table heir () inherits (t);
        create trigger quiet before update on t for each row execute function suppress_redundant_updates_trigger();
        alter role $ROLE set session_replication_role = replica; alter role $ROLE connection limit 3;
        """);

    check("t id");

    assertProblems();
    assertThat(findings.warnings())
        .hasSize(3)
        .asString()
        .contains("quiet on public.t will not fire", "inherit", "limit is 3");
  }

  @Test
  void saysInPlainWordsWhyItCannotConnect() {
    given("create table t (id int primary key)");

    assertRefused(s -> s.password = "secret", "target.password");
    assertRefused(s -> s.password = "", "target.password");
    assertRefused(s -> s.password = "${env:ESPELHO_NO_SUCH_VARIABLE}", "ESPELHO_NO_SUCH_VARIABLE");
    assertRefused(s -> s.database = "no such?user=x", "\"no such?user=x\" does not exist");
    assertRefused(s -> s.host = "127.0.0.1/db?x=", "target.host");
    assertRefused(s -> s.properties = Map.of("sslmode", new SecretText("disable")), "sslmode");
    database.execute("revoke connect on database $ROLE from public");
    assertRefused(s -> {}, "GRANT CONNECT");
  }

  private void assertRefused(Consumer<TestSettingsBuilder> change, String mention) {
    assertThat(check(TestSettingsBuilder.settings(database, change), mappings("t id")).server())
        .isNull();
    assertThat(findings.problems())
        .singleElement()
        .asString()
        .contains(mention)
        .doesNotContain("secret", database.password());
  }

  private void given(String ddl) {
    database = PostgresServer.shared().createDatabase(ddl);
  }

  private PostgresTargetCheck.Result check(String... tables) {
    return check(database.settings(), mappings(tables));
  }

  private PostgresTargetCheck.Result check(PostgresSettings settings, List<TableMapping> mappings) {
    findings = new CheckFindings();
    return PostgresTargetCheck.run(settings, mappings, findings);
  }

  private void assertProblems(String... mentions) {
    assertThat(findings.problems()).hasSize(mentions.length);
    for (String mention : mentions) {
      assertThat(findings.problems()).asString().contains(mention);
    }
  }
}
