package espelho.connector.sqlserver;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import espelho.connector.sqlserver.CaptureInstance.CapturedColumn;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import espelho.model.Findings;
import espelho.model.Lsn;
import espelho.model.SourceColumn;
import espelho.model.SourceCounter;
import espelho.model.SourceTable;
import espelho.model.TableName;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads SQL Server's catalog for streams, query sources and tools. Each method runs a fixed number
 * of statements, however many tables are mapped. Only {@link #readCaptured} needs change data
 * capture.
 */
public final class SqlServerCatalog {
  private static final String TABLES =
      "SELECT s.name, t.name FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id";
  private static final String TABLES_AND_VIEWS =
      "SELECT s.name, o.name, o.object_id FROM sys.objects o"
          + " JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE o.type IN ('U', 'V')";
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

  private static final String PRIMARY_KEYS =
      "SELECT i.object_id, ic.column_id FROM sys.indexes i"
          + " JOIN sys.index_columns ic ON ic.object_id = i.object_id AND ic.index_id = i.index_id"
          + " WHERE i.is_primary_key = 1 AND ic.key_ordinal > 0 ORDER BY i.object_id, ic.key_ordinal";
  private static final String IDENTITIES =
      "SELECT object_id, column_id, CAST(increment_value AS decimal(38, 0)),"
          + " CAST(last_value AS decimal(38, 0)) FROM sys.identity_columns";
  private static final String DEFAULTS =
      "SELECT parent_object_id, parent_column_id, definition FROM sys.default_constraints";
  private static final String SEQUENCES =
      "SELECT s.name, q.name, CAST(q.increment AS decimal(38, 0)),"
          + " CAST(q.current_value AS decimal(38, 0)) FROM sys.sequences q"
          + " JOIN sys.schemas s ON s.schema_id = q.schema_id";
  private static final String VERSIONING =
      "SELECT snapshot_isolation_state, is_read_committed_snapshot_on FROM sys.databases"
          + " WHERE database_id = DB_ID()";

  private static final String QUOTED_NAME = "\\[((?:[^]]|]])+)]";
  private static final Pattern NEXT_VALUE =
      Pattern.compile("(?i)\\(+NEXT VALUE FOR (?:" + QUOTED_NAME + "\\.)?" + QUOTED_NAME + "\\)+");

  /** The system type id shared by hierarchyid, geometry, geography and user-defined CLR types. */
  private static final int CLR_TYPE = 240;

  private static final int SNAPSHOT_ISOLATION_ON = 1;

  /** The isolation level, if the database has one, at which a statement reads a snapshot. */
  public enum RowVersioning {
    NONE,
    READ_COMMITTED,
    SNAPSHOT
  }

  private record TableId(TableName name, int objectId) {}

  private record ColumnId(int objectId, int columnId) {}

  private record InstanceRow(
      TableId table, int changeTableId, String name, @Nullable Lsn start, boolean allowsSwitch) {}

  private record KeyPart(int indexId, int columnId) {}

  /** Changes whenever the catalog changes in a way that matters to the change stream. */
  private record Version(List<InstanceRow> instances, Optional<Lsn> lastDdl) {}

  private final SqlServerSession session;
  private final List<TableName> mapped;
  private @Nullable Version version;
  private CaptureCatalog catalog = CaptureCatalog.EMPTY;

  public SqlServerCatalog(SqlServerSession session, List<TableName> mapped) {
    this.session = session;
    this.mapped = mapped;
  }

  public boolean isCaptureEnabled() throws SQLException {
    String sql = "SELECT is_cdc_enabled FROM sys.databases WHERE database_id = DB_ID()";
    return session.list(sql, row -> row.getBoolean(1)).contains(true);
  }

  public RowVersioning rowVersioning() throws SQLException {
    return session
        .list(
            VERSIONING,
            row ->
                row.getBoolean(2)
                    ? RowVersioning.READ_COMMITTED
                    : row.getInt(1) == SNAPSHOT_ISOLATION_ON
                        ? RowVersioning.SNAPSHOT
                        : RowVersioning.NONE)
        .get(0);
  }

  /** Every table that the login can see, mapped or not. */
  public List<TableName> visibleTables() throws SQLException {
    return session.list(TABLES, SqlServerCatalog::name);
  }

  /** The visible tables that users created. {@code sysdiagrams} lacks the system-table flag. */
  public List<TableName> userTables() throws SQLException {
    return session.list(
        TABLES + " WHERE t.is_ms_shipped = 0 AND NOT (s.name = N'dbo' AND t.name = N'sysdiagrams')",
        SqlServerCatalog::name);
  }

  /** The mapped tables and views that exist, captured or not, by their mapped names. */
  public Map<TableName, SourceTable> tables() throws SQLException {
    List<TableId> all = session.list(TABLES_AND_VIEWS, SqlServerCatalog::tableId);
    Map<TableName, TableId> found = new LinkedHashMap<>();
    for (TableName name : mapped) {
      List<TableId> matches = SourceTable.matching(name, all, TableId::name);
      if (matches.size() == 1) {
        found.put(name, matches.get(0));
      }
    }
    return describe(found);
  }

  /** The column ids of every primary key, by its table's object id. */
  public Map<Integer, List<Integer>> primaryKeys() throws SQLException {
    return byObject(PRIMARY_KEYS, List.of(), row -> row.getInt(2));
  }

  /**
   * The identities and sequences behind the mapped tables' columns, by table and column name. Warns
   * of those that may be hidden from the login.
   */
  public Map<TableName, Map<String, SourceCounter>> counters(Findings findings)
      throws SQLException {
    Map<ColumnId, SourceCounter> identities = byColumn(IDENTITIES, row -> counter(row, null));
    // The definition is NULL if the login may not view it.
    Map<ColumnId, Optional<String>> defaults =
        byColumn(DEFAULTS, row -> Optional.ofNullable(row.getString(3)));
    List<SourceCounter> sequences = session.list(SEQUENCES, row -> counter(row, name(row)));
    Map<TableName, Map<String, SourceCounter>> counters = new HashMap<>();
    tables()
        .forEach(
            (name, table) -> {
              Map<String, SourceCounter> byName = new HashMap<>();
              counters.put(name, byName);
              for (SourceColumn column : table.columns()) {
                ColumnId id = new ColumnId(table.objectId(), column.id());
                Optional<String> definition = defaults.getOrDefault(id, Optional.of(""));
                Optional<SourceCounter> counter =
                    Optional.ofNullable(identities.get(id))
                        .or(() -> definition.flatMap(text -> sequenceIn(text, sequences)));
                counter.ifPresent(found -> byName.put(column.name(), found));
                // A hidden default is reported only for a single-column key that may be a number.
                boolean mayUseSequence =
                    definition
                        .map(text -> NEXT_VALUE.matcher(text).matches())
                        .orElse(
                            table.rowIdentity().equals(List.of(column)) && column.precision() > 0);
                if (counter.isEmpty() && mayUseSequence) {
                  findings.warning(
                      "Column %s of %s may be numbered by a sequence that this login cannot see."
                          .formatted(column.name(), name),
                      "To take that into account, run at the source: GRANT VIEW DEFINITION TO <user>;");
                }
              }
            });
    return counters;
  }

  /** The mapped tables that are captured. Costs two statements while nothing has changed. */
  public CaptureCatalog readCaptured() throws SQLException {
    Version now = version();
    if (!now.equals(version)) {
      catalog = describeCaptured(now.instances());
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
                  new InstanceRow(
                      tableId(row),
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

  private CaptureCatalog describeCaptured(List<InstanceRow> all) throws SQLException {
    Map<TableName, TableId> ids = new LinkedHashMap<>();
    for (TableName name : mapped) {
      List<TableId> matches =
          SourceTable.matching(name, all, row -> row.table().name()).stream()
              .map(InstanceRow::table)
              .distinct()
              .toList();
      if (matches.size() == 1) {
        ids.put(name, matches.get(0));
      }
    }
    if (ids.isEmpty()) {
      return CaptureCatalog.EMPTY;
    }
    Map<TableId, List<InstanceRow>> rows = all.stream().collect(groupingBy(InstanceRow::table));
    rows.keySet().retainAll(Set.copyOf(ids.values()));
    var captured =
        byObject(
            CAPTURED_COLUMNS,
            rows.values().stream()
                .flatMap(List::stream)
                .map(InstanceRow::changeTableId)
                .sorted()
                .toList(),
            row -> new CapturedColumn(row.getInt(2), row.getString(3), row.getString(4)));
    Map<TableName, List<CaptureInstance>> instances = new HashMap<>();
    ids.forEach(
        (name, id) ->
            instances.put(
                name,
                rows.getOrDefault(id, List.of()).stream()
                    .map(row -> instance(row, captured))
                    .toList()));
    return new CaptureCatalog(describe(ids), instances);
  }

  private Map<TableName, SourceTable> describe(Map<TableName, TableId> found) throws SQLException {
    if (found.isEmpty()) {
      return Map.of();
    }
    List<Integer> ids = found.values().stream().map(TableId::objectId).distinct().toList();
    var columns = byObject(COLUMNS, ids, SqlServerCatalog::column);
    var keys = byObject(UNIQUE_KEYS, ids, row -> new KeyPart(row.getInt(2), row.getInt(3)));
    var partitions = byObject(PARTITIONS, ids, row -> row.getLong(2));
    Map<TableName, SourceTable> tables = new LinkedHashMap<>();
    found.forEach(
        (name, table) -> {
          int id = table.objectId();
          List<SourceColumn> own = columns.getOrDefault(id, List.of());
          List<Long> rows = partitions.getOrDefault(id, List.of());
          tables.put(
              name,
              new SourceTable(
                  table.name(),
                  id,
                  own,
                  uniqueKeys(keys.getOrDefault(id, List.of()), own),
                  rows.stream().mapToLong(Long::longValue).sum(),
                  rows.size() > 1));
        });
    return tables;
  }

  private static CaptureInstance instance(
      InstanceRow row, Map<Integer, List<CapturedColumn>> captured) {
    return new CaptureInstance(
        row.name(),
        row.start(),
        row.allowsSwitch(),
        captured.getOrDefault(row.changeTableId(), List.of()));
  }

  /** The sequence that a column default uses. Without a schema, its name must be unambiguous. */
  private static Optional<SourceCounter> sequenceIn(String definition, List<SourceCounter> all) {
    Matcher names = NEXT_VALUE.matcher(definition);
    if (!names.matches()) {
      return Optional.empty();
    }
    String schema = names.group(1) == null ? null : names.group(1).replace("]]", "]");
    String name = names.group(2).replace("]]", "]");
    List<SourceCounter> found = new ArrayList<>();
    for (SourceCounter counter : all) {
      TableName sequence = requireNonNull(counter.sequence());
      if ((schema == null || sequence.schema().equalsIgnoreCase(schema))
          && sequence.name().equalsIgnoreCase(name)) {
        found.add(counter);
      }
    }
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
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
    // TYPE_NAME is NULL for a user-defined type that the login may not see.
    String type =
        Objects.requireNonNullElse(row.getString(row.getInt(4) == CLR_TYPE ? 6 : 5), "udt");
    int maxBytes = row.getInt(7);
    int precision = row.getInt(8);
    int scale = row.getInt(9);
    return new SourceColumn(
        row.getInt(2),
        row.getString(3),
        type,
        SqlServerTypes.kind(type),
        SqlServerTypes.postgresType(type, maxBytes, precision, scale),
        maxBytes,
        precision,
        scale,
        row.getString(10),
        row.getBoolean(11),
        row.getBoolean(12));
  }

  private static SourceCounter counter(ResultSet row, @Nullable TableName sequence)
      throws SQLException {
    BigInteger increment = row.getBigDecimal(3).toBigInteger();
    BigDecimal last = row.getBigDecimal(4);
    return new SourceCounter(increment, last == null ? null : last.toBigInteger(), sequence);
  }

  private static TableName name(ResultSet row) throws SQLException {
    return new TableName(row.getString(1), row.getString(2));
  }

  private static TableId tableId(ResultSet row) throws SQLException {
    return new TableId(name(row), row.getInt(3));
  }

  private <T> Map<ColumnId, T> byColumn(String sql, SqlServerSession.RowMapper<T> mapper)
      throws SQLException {
    Map<ColumnId, T> found = new HashMap<>();
    session
        .list(sql, row -> Map.entry(new ColumnId(row.getInt(1), row.getInt(2)), mapper.map(row)))
        .forEach(entry -> found.put(entry.getKey(), entry.getValue()));
    return found;
  }

  /** Groups a query's rows by their first column. The ids replace any {@code #} in the SQL. */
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
