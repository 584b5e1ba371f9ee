package espelho.ops.catalog;

import espelho.config.SqlServerSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureInstance;
import espelho.connector.sqlserver.CaptureRemedies;
import espelho.connector.sqlserver.CaptureSideEffects;
import espelho.connector.sqlserver.ServerProfile;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.schema.SchemaReader;
import espelho.connector.sqlserver.schema.SourceSchema;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.model.CheckFindings;
import espelho.model.CheckFindings.Finding;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.SourceSequence;
import espelho.model.SourceTable;
import espelho.model.TableName;
import espelho.query.source.SourceUrl;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Inspects a SQL Server source for {@code init}, {@code schema} and {@code cutover}. */
final class SqlServerSourceInspector implements SourceInspector {
  private final SqlServerSettings settings;
  private final boolean captured;
  private final SqlServerSession session;
  private @Nullable SourceSchema definitions;

  /** With {@code captured}, the job reads change tables, which may lack some columns. */
  SqlServerSourceInspector(SqlServerSettings settings, boolean captured) {
    this.settings = settings;
    this.captured = captured;
    session = new SqlServerSession(settings);
  }

  @Override
  public String defaultSchema() {
    return "dbo";
  }

  @Override
  public List<TableName> tables() {
    return explained(() -> catalog(List.of()).userTables());
  }

  @Override
  public Map<TableName, MappingCandidate> describe(List<TableName> written) {
    return explained(
        () -> {
          SqlServerCatalog catalog = catalog(written);
          Map<Integer, List<Integer>> primaryKeys = catalog.primaryKeys();
          CaptureCatalog capture =
              captured && catalog.isCaptureEnabled()
                  ? catalog.readCaptured()
                  : CaptureCatalog.EMPTY;
          Map<TableName, MappingCandidate> candidates = new LinkedHashMap<>();
          for (Map.Entry<TableName, SourceTable> entry : catalog.tables().entrySet()) {
            List<Integer> key = primaryKeys.getOrDefault(entry.getValue().objectId(), List.of());
            List<CaptureInstance> instances = capture.instances(entry.getKey());
            candidates.put(entry.getKey(), candidate(entry.getValue(), instances, key));
          }
          return candidates;
        });
  }

  private MappingCandidate candidate(
      SourceTable table, List<CaptureInstance> instances, List<Integer> primaryKeyIds) {
    Comparator<CaptureInstance> byWidth =
        Comparator.comparingLong(it -> table.columns().stream().filter(it::captures).count());
    Optional<CaptureInstance> widest = instances.stream().max(byWidth);
    Map<SourceColumn, String> unreadable = new HashMap<>();
    for (SourceColumn column : table.columns()) {
      if (captured && column.computed()) {
        unreadable.put(column, "computed, and SQL Server captures only NULL for it");
      } else if (widest.isPresent() && !widest.get().captures(column)) {
        unreadable.put(column, "not in capture instance " + widest.get().name());
      }
    }
    List<List<SourceColumn>> keys = new ArrayList<>(table.uniqueKeys());
    if (!primaryKeyIds.isEmpty()) {
      keys.add(0, primaryKeyIds.stream().flatMap(id -> table.column(id).stream()).toList());
    }
    return MappingCandidate.of(table, keys, unreadable, unreadable);
  }

  @Override
  public Optional<String> captureObstacle(SourceTable table) {
    if (!captured) {
      return Optional.empty();
    }
    TableObjects objects = objects(table);
    if (objects.features().contains(TableObjects.Feature.MEMORY_OPTIMIZED)) {
      return Optional.of("SQL Server cannot capture a memory-optimized table");
    }
    return objects.indexes().stream().anyMatch(TableObjects.Index::isClusteredColumnstore)
        ? Optional.of("SQL Server cannot capture a table with a clustered columnstore index")
        : Optional.empty();
  }

  @Override
  public Map<String, List<String>> computedInputs(SourceTable table) {
    Map<String, List<String>> inputs = new LinkedHashMap<>();
    for (TableObjects.ComputedColumn computed : objects(table).computedColumns()) {
      List<String> read = table.columnNames().stream().filter(computed::mayRead).toList();
      table.column(computed.column()).ifPresent(column -> inputs.put(column.name(), read));
    }
    return inputs;
  }

  private TableObjects objects(SourceTable table) {
    if (definitions == null) {
      definitions = explained(new SchemaReader(session)::read);
    }
    return definitions.of(table.objectId());
  }

  @Override
  public Map<TableName, Map<String, SourceSequence>> counters(
      List<TableName> written, CheckFindings findings) {
    return explained(() -> catalog(written).counters(findings));
  }

  @Override
  public List<String> captureSql(List<TableName> tables, CheckFindings findings) {
    return captured && !tables.isEmpty()
        ? explained(() -> enablingSql(tables, findings))
        : List.of();
  }

  private List<String> enablingSql(List<TableName> tables, CheckFindings findings)
      throws SQLException {
    CaptureRemedies remedies = new CaptureRemedies(ServerProfile.read(session));
    SqlServerCatalog catalog = catalog(tables);
    boolean enabled = catalog.isCaptureEnabled();
    Optional<Finding> edition = enabled ? Optional.empty() : remedies.missingFeature();
    if (edition.isPresent()) {
      findings.warning(edition.get().what(), edition.get().remedy());
      return List.of();
    }
    CaptureCatalog capture = enabled ? catalog.readCaptured() : CaptureCatalog.EMPTY;
    new CaptureSideEffects(session, remedies).check(catalog.tables(), capture, findings);
    findings.warnOfAdvice();
    List<String> lines = new ArrayList<>();
    if (!enabled) {
      lines.add("-- The database, " + remedies.databaseAdministrator() + ":");
      lines.add(remedies.enableDatabaseSql());
    }
    List<TableName> missing = tables.stream().filter(it -> capture.table(it).isEmpty()).toList();
    if (!missing.isEmpty()) {
      lines.add("-- The tables, " + remedies.tableAdministrator() + ":");
      missing.forEach(table -> lines.add(CaptureInstance.enableSql(table, "")));
    }
    return lines;
  }

  @Override
  public Optional<SchemaReader> schema() {
    return Optional.of(new SchemaReader(session));
  }

  private SqlServerCatalog catalog(List<TableName> mapped) {
    return new SqlServerCatalog(session, mapped);
  }

  private <T> T explained(PostgresSession.Work<T> work) {
    try {
      return work.run();
    } catch (SQLException e) {
      EspelhoException failure = SqlServerErrors.explain(settings, e);
      throw captured ? failure : SourceUrl.withQuerySettingNames(failure);
    }
  }

  @Override
  public void close() {
    session.close();
  }
}
