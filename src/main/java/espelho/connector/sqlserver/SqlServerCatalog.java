package espelho.connector.sqlserver;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import espelho.connector.sqlserver.CaptureInstance.Captured;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import espelho.model.Lsn;
import espelho.model.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the catalogue in a fixed number of statements, however many tables are mapped. */
public final class SqlServerCatalog {
  private static final String INSTANCES =
      "SELECT s.name, t.name, t.object_id, ct.object_id, ct.capture_instance, ct.start_lsn,"
          + " ct.partition_switch FROM cdc.change_tables ct"
          + " JOIN sys.tables t ON t.object_id = ct.source_object_id"
          + " JOIN sys.schemas s ON s.schema_id = t.schema_id"
          + " ORDER BY ct.create_date, ct.object_id";
  private static final String COLUMNS =
      "SELECT object_id, column_id, name, system_type_id, TYPE_NAME(system_type_id),"
          + " TYPE_NAME(user_type_id), max_length, [precision], scale, collation_name, is_nullable,"
          + " is_computed FROM sys.columns WHERE object_id IN (#) ORDER BY object_id, column_id";
  private static final String CAPTURED_COLUMNS =
      "SELECT object_id, column_id, column_name, column_type FROM cdc.captured_columns"
          + " WHERE object_id IN (#) ORDER BY object_id, column_ordinal";
  private static final String UNIQUE_KEYS =
      "SELECT i.object_id, i.index_id, ic.column_id FROM sys.indexes i"
          + " JOIN sys.index_columns ic ON ic.object_id = i.object_id AND ic.index_id = i.index_id"
          + " WHERE i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0"
          + " AND ic.key_ordinal > 0 AND i.object_id IN (#)"
          + " ORDER BY i.object_id, i.index_id, ic.key_ordinal";
  private static final String PARTITIONS =
      "SELECT object_id, rows FROM sys.partitions WHERE index_id IN (0, 1) AND object_id IN (#)";

  /** The one system type of hierarchyid, geometry, geography and users' own CLR types. */
  private static final int CLR_TYPE = 240;

  private record Listed(
      TableName table,
      int tableId,
      int changeTableId,
      String instance,
      @Nullable Lsn start,
      boolean allowsSwitch) {}

  private record KeyPart(int indexId, int columnId) {}

  /** All that must differ for the catalogue to differ in a way that matters to a reader. */
  private record Version(List<Listed> instances, Optional<Lsn> lastDdl) {}

  private final SqlServerSession session;
  private final List<TableName> mapped;
  private @Nullable Version version;
  private CaptureCatalog catalog = new CaptureCatalog(Map.of());

  public SqlServerCatalog(SqlServerSession session, List<TableName> mapped) {
    this.session = session;
    this.mapped = mapped;
  }

  public boolean isCaptureEnabled() throws SQLException {
    String sql = "SELECT is_cdc_enabled FROM sys.databases WHERE database_id = DB_ID()";
    return session.list(sql, row -> row.getBoolean(1)).contains(true);
  }

  /** Every table that the login can see, captured or not. */
  public List<TableName> visibleTables() throws SQLException {
    return session.list(
        "SELECT s.name, t.name FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id",
        row -> new TableName(row.getString(1), row.getString(2)));
  }

  /** The mapped tables and views, captured or not, each without its capture instances. */
  public CaptureCatalog readWithoutCapture() throws SQLException {
    List<Map.Entry<TableName, Integer>> all =
        session.list(
            "SELECT s.name, o.name, o.object_id FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE o.type IN ('U', 'V')",
            row -> Map.entry(new TableName(row.getString(1), row.getString(2)), row.getInt(3)));
    Map<TableName, Map.Entry<TableName, Integer>> found = new LinkedHashMap<>();
    for (TableName name : mapped) {
      var matches = CaptureCatalog.matching(name, all, Map.Entry::getKey);
      if (matches.size() == 1) {
        found.put(name, matches.get(0));
      }
    }
    return new CaptureCatalog(found.isEmpty() ? Map.of() : tables(found, name -> List.of()));
  }

  /** The catalogue as it is now. Costs two statements while nothing has changed. */
  public CaptureCatalog read() throws SQLException {
    Version now = version();
    if (!now.equals(version)) {
      catalog = describe(now.instances());
      version = now;
    }
    return catalog;
  }

  private Version version() throws SQLException {
    try {
      return new Version(
          session.list(
              INSTANCES,
              row ->
                  new Listed(
                      new TableName(row.getString(1), row.getString(2)),
                      row.getInt(3),
                      row.getInt(4),
                      row.getString(5),
                      lsn(row, 6).orElse(null),
                      row.getBoolean(7))),
          session.list("SELECT MAX(ddl_lsn) FROM cdc.ddl_history", row -> lsn(row, 1)).get(0));
    } catch (SQLException e) {
      if (e.getErrorCode() == SqlServerErrors.INVALID_OBJECT && !isCaptureEnabled()) {
        throw new EspelhoException(
            Kind.LOST_POSITION,
            "Change data capture was switched off for the source database, so changes to "
                + mapped.get(0)
                + " and any other mapped table are lost. Enable it again (EXEC"
                + " sys.sp_cdc_enable_db, then sys.sp_cdc_enable_table for each table) and change"
                + " group_id_suffix to load afresh.");
      }
      throw e;
    }
  }

  private CaptureCatalog describe(List<Listed> all) throws SQLException {
    Map<TableName, List<Listed>> byTable = new LinkedHashMap<>();
    for (TableName name : mapped) {
      List<Listed> found = CaptureCatalog.matching(name, all, Listed::table);
      if (found.stream().map(Listed::tableId).distinct().count() == 1) {
        byTable.put(name, found);
      }
    }
    List<Listed> used = byTable.values().stream().flatMap(List::stream).toList();
    if (used.isEmpty()) {
      return new CaptureCatalog(Map.of());
    }
    var captured =
        byObject(
            CAPTURED_COLUMNS,
            used.stream().map(Listed::changeTableId).toList(),
            row -> new Captured(row.getInt(2), row.getString(3), row.getString(4)));
    Map<TableName, Map.Entry<TableName, Integer>> objects = new LinkedHashMap<>();
    byTable.forEach(
        (name, listed) ->
            objects.put(name, Map.entry(listed.get(0).table(), listed.get(0).tableId())));
    return new CaptureCatalog(
        tables(
            objects,
            name ->
                byTable.getOrDefault(name, List.of()).stream()
                    .map(one -> instance(one, captured))
                    .toList()));
  }

  /** Describes objects, which are given by their mapped names with their own names and ids. */
  private Map<TableName, SourceTable> tables(
      Map<TableName, Map.Entry<TableName, Integer>> objects,
      Function<TableName, List<CaptureInstance>> instances)
      throws SQLException {
    List<Integer> ids = objects.values().stream().map(Map.Entry::getValue).distinct().toList();
    var columns = byObject(COLUMNS, ids, SqlServerCatalog::column);
    var keys = byObject(UNIQUE_KEYS, ids, row -> new KeyPart(row.getInt(2), row.getInt(3)));
    var partitions = byObject(PARTITIONS, ids, row -> row.getLong(2));
    Map<TableName, SourceTable> tables = new LinkedHashMap<>();
    objects.forEach(
        (name, object) -> {
          int id = object.getValue();
          List<SourceColumn> own = columns.getOrDefault(id, List.of());
          List<Long> rows = partitions.getOrDefault(id, List.of());
          tables.put(
              name,
              new SourceTable(
                  object.getKey(),
                  id,
                  own,
                  uniqueKeys(keys.getOrDefault(id, List.of()), own),
                  instances.apply(name),
                  rows.stream().mapToLong(Long::longValue).sum(),
                  rows.size() > 1));
        });
    return tables;
  }

  private static CaptureInstance instance(Listed listed, Map<Integer, List<Captured>> captured) {
    return new CaptureInstance(
        listed.instance(),
        listed.start(),
        listed.allowsSwitch(),
        captured.getOrDefault(listed.changeTableId(), List.of()));
  }

  private static List<List<SourceColumn>> uniqueKeys(
      List<KeyPart> parts, List<SourceColumn> columns) {
    Map<Integer, List<SourceColumn>> byIndex = new TreeMap<>();
    for (KeyPart part : parts) {
      columns.stream()
          .filter(column -> column.id() == part.columnId())
          .forEach(byIndex.computeIfAbsent(part.indexId(), id -> new ArrayList<>())::add);
    }
    return List.copyOf(byIndex.values());
  }

  private static SourceColumn column(ResultSet row) throws SQLException {
    return new SourceColumn(
        row.getInt(2),
        row.getString(3),
        row.getString(row.getInt(4) == CLR_TYPE ? 6 : 5),
        row.getInt(7),
        row.getInt(8),
        row.getInt(9),
        row.getString(10),
        row.getBoolean(11),
        row.getBoolean(12));
  }

  private <T> Map<Integer, List<T>> byObject(
      String sql, List<Integer> ids, SqlServerSession.RowMapper<T> mapper) throws SQLException {
    String list = ids.stream().map(String::valueOf).collect(joining(", "));
    return session
        .list(sql.replace("#", list), row -> Map.entry(row.getInt(1), mapper.map(row)))
        .stream()
        .collect(groupingBy(Map.Entry::getKey, mapping(Map.Entry::getValue, toList())));
  }

  private static Optional<Lsn> lsn(ResultSet row, int column) throws SQLException {
    return Optional.ofNullable(row.getBytes(column)).map(Lsn::of);
  }
}
