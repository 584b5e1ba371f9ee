package espelho.source.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.connector.sqlserver.SqlServerSession;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Column;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.Change;
import espelho.model.CheckFindings.Finding;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.TableName;
import espelho.model.TableShaping;
import espelho.model.TargetColumn;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a table's filter lets through, what is refused, and what stops the job. */
class FilteredReadIT extends SourceFixture {
  private Table doc;

  @BeforeEach
  void createTable() {
    run(
        """
        CREATE TABLE dbo.doc (id int PRIMARY KEY, tenant int, live bit NOT NULL DEFAULT 1,
          code varchar(9) COLLATE Latin1_General_CS_AS, [odd name] decimal(5, 0), made date, body nvarchar(max),
          old text, markup xml, greek varchar(9) COLLATE Greek_CI_AS, twice AS (id * 2));
        INSERT dbo.doc (id, tenant, code, [odd name], made) VALUES
          (1, 7, 'a?'')', 15, '2020-01-01'), (2, 8, 'A?'')', 10, '2021-01-01'), (3, NULL, NULL, NULL, NULL);
        """);
    doc = db.findTable("dbo", "doc").orElseThrow();
    db.cdc().enable(doc);
    run("ALTER TABLE dbo.doc ADD later int");
    db.cdc().scan();
  }

  @Test
  void theLoadAndTheStreamReadAConditionAlikeHoweverItIsWritten() throws Exception {
    for (String filter :
        List.of(
            "Tenant = 7 -- why? (",
            "/* a /* nested */ comment; */ dbo.doc.tenant <> 8",
            "[DOC].\"tenant\" IN (6, 7) OR 1 = 0",
            "code = 'a?'')'",
            "code COLLATE Latin1_General_CI_AS LIKE N'A%' AND NOT tenant >= 8",
            "[odd name] / 10 > 1",
            "DATEPART(year, made) = 2020 AND CONVERT(varchar(max), tenant) = CAST(7 AS char(1))",
            "CASE WHEN ISNULL(tenant, 8) BETWEEN 1 AND 7 THEN 1 END = 1")) {
      filterBy(filter);
      identity = Map.of();
      if (driver != null) {
        driver.close();
      }
      startWithoutState(Map.of());
      catchUp();
      assertThat(ids()).as(filter).containsExactly("1");

      run("UPDATE dbo.doc SET id = id + 10");
      catchUp();
      assertThat(ids()).as(filter).containsExactly("11");
      run("UPDATE dbo.doc SET id = id - 10");
      db.cdc().scan();
    }
  }

  @Test
  void whatAChangeRowCannotAnswerIsRefusedByName() {
    expectedRefusal = "[tenant]";
    Map.ofEntries(
            Map.entry("tenant IN (SELECT id FROM dbo.tenants)", "has a subquery"),
            Map.entry("tenants.id = 7", "tenants.id, which is not a column of that table"),
            Map.entry("dbo.IsOurs(tenant) = 1", "calls dbo.IsOurs"),
            Map.entry("dbo.LEN(tenant) = 1", "calls dbo.LEN"),
            Map.entry("WHERE id = 1", "begins with WHERE"),
            Map.entry("made > DATEADD(day, -7, getdate())", "current time with GETDATE"),
            Map.entry("made < CURRENT_TIMESTAMP", "current time"),
            Map.entry("made > {fn NOW()}", "has a { at character 8"),
            Map.entry("RAND() < 0.5", "calls RAND"),
            Map.entry("tenant = SESSION_CONTEXT(N'tenant')", "calls SESSION_CONTEXT"),
            Map.entry("code = SYSTEM_USER", "SYSTEM_USER, which depends on the session"),
            Map.entry("tenant = @@SPID", "@@SPID"),
            Map.entry("DATEPART(weekday, made) = 1", "DATEPART(weekday)"),
            Map.entry("DATEPART([dw], made) = 1", "DATEPART([dw])"),
            Map.entry("made AT TIME ZONE 'UTC' IS NULL", "AT TIME ZONE"),
            Map.entry("CHECKSUM(*) % 2 = 0", "uses *"),
            Map.entry("twice = 2", "twice, which is computed"),
            Map.entry("later = 2", "later, which is not in capture instance dbo_doc"),
            Map.entry("body = 'x'", "is nvarchar(max). A change's before image lacks"),
            Map.entry("old IS NULL", "is text"),
            Map.entry("markup IS NULL", "is xml"),
            Map.entry("greek = 'x'", "code page is 1253"),
            Map.entry("tenat = 7", "tenat, which matches no column"),
            Map.entry("__$operation = 2", "__$operation, which matches no column"),
            Map.entry("tenant = 7) OR (1 = 1", "parentheses that do not balance"),
            Map.entry("tenant = 7; DELETE dbo.doc", "has a ; at character 11"),
            Map.entry("tenant = ?", "has a ?"),
            Map.entry("code = 'a", "opens a '"),
            Map.entry("tenant = 7 /*", "opens a comment"),
            Map.entry("-- tenant = 7", "has no condition"),
            Map.entry("id IN (1" + ", 1".repeat(40_000) + ")", "longer than 100000"),
            Map.entry("(".repeat(201) + "1 = 1" + ")".repeat(201), "more than 200 levels"),
            Map.entry("tenant = = 7", "Correct the filter"),
            Map.entry("tenant = 7 N'some''one'", "near '...'"),
            Map.entry("tenant = 'seven'", "could not be converted"))
        .forEach(
            (filter, cause) -> {
              filterBy(filter);
              assertThat(check().problems())
                  .as(cause)
                  .singleElement()
                  .extracting(Finding::toString)
                  .asString()
                  .contains("filter of dbo.doc", cause);
            });
  }

  @Test
  void changesOutsideTheFilterAreNeverReadAndStillAdvanceThePosition() throws Exception {
    filterBy("tenant = 7");
    start();
    catchUp();
    run(
        "INSERT dbo.doc (id, tenant) VALUES (4, 8); UPDATE dbo.doc SET id = 5, tenant = NULL WHERE id = 2; DELETE dbo.doc WHERE id > 1");
    catchUp();
    assertThat(replica.events(Change.class)).extracting(Change::op).containsExactly(Op.READ);
  }

  @Test
  void aColumnThatIsMaskedForTheLoginIsFilteredByItsValue() throws Exception {
    run("ALTER TABLE dbo.doc ALTER COLUMN code ADD MASKED WITH (FUNCTION = 'default()')");
    db.cdc().disable(doc);
    db.cdc().enable(doc);
    db.cdc().scan();
    run(
        "CREATE LOGIN reader WITH PASSWORD = '%s'; CREATE USER reader FOR LOGIN reader; ALTER ROLE db_datareader ADD MEMBER reader; GRANT VIEW DATABASE STATE TO reader"
            .formatted(SqlServerStandIn.PASSWORD));
    user = "reader";
    filterBy("code LIKE 'a%'");
    start();
    catchUp();
    run("UPDATE dbo.doc SET code = 'abc' WHERE id = 3");
    catchUp();
    assertThat(ids()).containsExactlyInAnyOrder("1", "3");
  }

  @Test
  void aRowOnWhichTheFilterFailsStopsTheJobWithoutItsValue() throws Exception {
    filterBy("id < 9 OR CAST(code AS int) = 1");
    start();
    catchUp();
    run("INSERT dbo.doc (id, code) VALUES (9, 'private')");

    EspelhoException failure = failure();
    assertThat(failure.isTransient()).isFalse();
    assertThat(failure.getMessage())
        .contains("filter of dbo.doc", "TRY_CAST")
        .doesNotContain("private");
  }

  @Test
  void aDeleteThatLacksTheFiltersValueStopsTheJob() throws Exception {
    filterBy("live = 1");
    start();
    catchUp();
    db.cdc().findInstance("dbo_doc").orElseThrow().loseOnDelete("live");
    run("DELETE dbo.doc WHERE id = 1");

    assertThat(failure().getMessage())
        .contains("no value in the NOT NULL column live", "load_suffix");
    try (SqlServerSession session = new SqlServerSession(replication().connection())) {
      Lsn applied = (Lsn) replica.applied().byLog().get(Lsn.LOG);
      List<TableName> tables = List.of(bindings.get(0).source());
      assertThat(
              new SqlServerChangeSource(replication()).backlog(session, tables, applied).waiting())
          .as("the backlog that holds up a cutover")
          .containsOnlyKeys(tables);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"nvarchar(max)", "text"})
  void rowsWithoutAUniqueIndexAreToldApartByALargeValue(String type) throws Exception {
    Table notes = table("notes", "", "id:int not null", "version:int", "live:bit", "body:" + type);
    db.cdc().scan();
    List<TargetColumn> columns = bindings.get(0).columns();
    map(
        notes,
        "id",
        List.of(columns.get(0), columns.get(3)),
        new ColumnNameRules(false, Map.of(), List.of("version", "live")));
    bindings.replaceAll(it -> it.withShaping(new TableShaping(Map.of(), null, "live = 1")));
    run("INSERT notes VALUES (1, 1, 1, 'first'), (1, 3, 0, 'third'), (2, 4, 0, NULL)");
    start();
    catchUp();
    String enter = "UPDATE notes SET live = 1 WHERE version = %s;";
    String leave = "UPDATE notes SET live = 0 WHERE version = %s;";
    String rewriteAndLeave = "UPDATE notes SET live = 0, body = 'hidden' WHERE version = 3;";

    for (Map.Entry<String, List<String>> step :
        List.of(
            Map.entry(
                "INSERT notes VALUES (1, 2, 1, 'second');" + leave.formatted(1), List.of("second")),
            Map.entry(enter.formatted(3) + leave.formatted(2), List.of("third")),
            Map.entry(enter.formatted(1) + leave.formatted(1), List.of("third")),
            Map.entry(enter.formatted(4) + leave.formatted(4), List.of("third")),
            Map.entry(rewriteAndLeave, List.<String>of()))) {
      run("BEGIN TRANSACTION;" + step.getKey() + "COMMIT");
      catchUp();
      assertThat(replica.rows(notes).stream().map(row -> row.get("body")))
          .as(step.getKey())
          .containsExactlyElementsOf(step.getValue());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DROP COLUMN tenant",
        "DROP COLUMN tenant; ALTER TABLE dbo.doc ADD tenant int",
        "ALTER COLUMN tenant varchar(9)"
      })
  void aColumnOfTheFilterThatChangesStopsTheJobAndItsNextStart(String alteration) throws Exception {
    filterBy("tenant = 7");
    start();
    catchUp();
    run("ALTER TABLE dbo.doc " + alteration);
    run("DELETE dbo.doc");

    assertThat(failure().getMessage()).contains("filter of dbo.doc", "tenant", "load_suffix");
    assertThat(problems()).contains("filter of dbo.doc", "load_suffix");
  }

  @Test
  void aWiderColumnAndANewerInstanceWithoutItAreHarmlessUntilThatIsTheOnlyOne() throws Exception {
    filterBy("tenant = 7");
    start();
    catchUp();
    run("ALTER TABLE dbo.doc ALTER COLUMN tenant bigint");
    db.cdc().enable(doc, "narrow", "id");
    run("UPDATE dbo.doc SET tenant = 15 - tenant");
    catchUp();
    assertThat(ids()).containsExactly("2");

    db.cdc().disable("dbo_doc");
    assertThat(failure().getMessage())
        .contains("tenant, which is not in capture instance narrow", "load_suffix");
  }

  @Test
  void aKeyIsUniqueIfAnIndexHasItAndColumnsThatTheFilterHoldsToOneValue() {
    Table shared = table("shared", "t,c,id", "t:int", "c:varchar(9)", "id:int");
    db.cdc().scan();
    Map.of(
            "(t = 7 AND c = 'x')", true,
            "('x' = c) AND id BETWEEN 1 AND 9 AND t IN (7)", true,
            "t = 7 AND c = 1", false,
            "t IN (7, 8) AND c = 'x'", false,
            "t = id AND c = 'x'", false,
            "t = 7 AND c = 'x' OR id = 1", false,
            "NOT t = 7 AND c = 'x'", false,
            "CASE WHEN id = 1 AND t = 7 AND id = 1 THEN 1 ELSE 1 END = 1 AND c = 'x'", false)
        .forEach(
            (filter, unique) -> {
              map(shared, "id");
              bindings.replaceAll(it -> it.withShaping(new TableShaping(Map.of(), null, filter)));
              assertThat(check().warnings().toString().contains("No unique index"))
                  .as(filter)
                  .isEqualTo(!unique);
            });
  }

  /** Only the key is replicated. */
  private void filterBy(String filter) {
    map(doc, "id");
    List<String> others =
        doc.columns().stream().map(Column::name).filter(name -> !name.equals("id")).toList();
    map(doc, "id", bindings.get(0).key(), new ColumnNameRules(false, Map.of(), others));
    bindings.replaceAll(it -> it.withShaping(new TableShaping(Map.of(), null, filter)));
  }

  private List<String> ids() {
    return replica.rows(doc).stream().map(row -> row.get("id")).toList();
  }

  private void run(String batch) {
    server.execute(db.name(), batch);
  }
}
