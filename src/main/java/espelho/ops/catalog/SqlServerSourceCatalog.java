package espelho.ops.catalog;

import espelho.config.SqlServerSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureInstance;
import espelho.connector.sqlserver.PostgresTypeMapping;
import espelho.connector.sqlserver.SourceColumn;
import espelho.connector.sqlserver.SourceTable;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.query.source.SourceUrl;
import espelho.source.sqlserver.reader.CapturedTable;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Inspects a SQL Server source for {@code init} and {@code cutover}, through {@link SqlServerCatalog}.
 */
final class SqlServerSourceCatalog implements SourceCatalog {
  /** The diagram tool's table is not marked as shipped. */
  private static final String TABLES =
      "SELECT s.name, t.name FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id"
          + " WHERE t.is_ms_shipped = 0 AND NOT (s.name = N'dbo' AND t.name = N'sysdiagrams')";

  private static final String PRIMARY_KEYS =
      "SELECT i.object_id, ic.column_id FROM sys.indexes i"
          + " JOIN sys.index_columns ic ON ic.object_id = i.object_id AND ic.index_id = i.index_id"
          + " WHERE i.is_primary_key = 1 AND ic.key_ordinal > 0 ORDER BY i.object_id, ic.key_ordinal";

  private static final String IDENTITIES =
      "SELECT object_id, column_id, CAST(increment_value AS decimal(38, 0)), CAST(last_value AS decimal(38, 0)) FROM sys.identity_columns";

  private static final String DEFAULTS =
      "SELECT parent_object_id, parent_column_id, definition FROM sys.default_constraints";

  private static final String SEQUENCES =
      "SELECT s.name, q.name, CAST(q.increment AS decimal(38, 0)), CAST(q.current_value AS decimal(38, 0)) FROM sys.sequences q"
          + " JOIN sys.schemas s ON s.schema_id = q.schema_id";

  private static final String NAME = "\\[((?:[^]]|]])+)]";
  private static final Pattern NEXT_VALUE =
      Pattern.compile("(?i)\\(+NEXT VALUE FOR (?:" + NAME + "\\.)?" + NAME + "\\)+");

  private record Place(int table, int column) {}

  private final SqlServerSettings settings;
  private final boolean captured;
  private final SqlServerSession session;

  /**
   * With {@code captured}, the job reads change tables, which lack computed and uncaptured columns.
   */
  SqlServerSourceCatalog(SqlServerSettings settings, boolean captured) {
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
    return explained(
        () -> session.list(TABLES, row -> new TableName(row.getString(1), row.getString(2))));
  }

  @Override
  public Map<TableName, Outline> describe(List<TableName> written) {
    return explained(
        () -> {
          Map<Integer, List<Integer>> primaryKeys = new HashMap<>();
          session.list(
              PRIMARY_KEYS,
              row ->
                  primaryKeys
                      .computeIfAbsent(row.getInt(1), table -> new ArrayList<>())
                      .add(row.getInt(2)));
          CaptureCatalog underCapture = underCapture(written);
          Map<TableName, Outline> outlines = new LinkedHashMap<>();
          new SqlServerCatalog(session, written)
              .readWithoutCapture()
              .tables()
              .forEach(
                  (name, table) -> {
                    List<CaptureInstance> instances =
                        underCapture.table(name).map(SourceTable::instances).orElse(List.of());
                    List<SourceColumn> primaryKey =
                        primaryKeys.getOrDefault(table.objectId(), List.of()).stream()
                            .flatMap(id -> table.column(id).stream())
                            .toList();
                    outlines.put(name, outline(table, instances, primaryKey));
                  });
          return outlines;
        });
  }

  private Outline outline(
      SourceTable table, List<CaptureInstance> instances, List<SourceColumn> primaryKey) {
    Optional<CaptureInstance> widest =
        instances.stream()
            .max(
                Comparator.comparingLong(
                    instance -> table.columns().stream().filter(instance::captures).count()));
    Map<SourceColumn, Attribute> attributes = new LinkedHashMap<>();
    for (SourceColumn column : table.columns()) {
      String unreadable =
          captured && column.computed()
              ? "computed, and SQL Server captures only NULL for it"
              : widest
                  .filter(instance -> !instance.captures(column))
                  .map(instance -> "not in capture instance " + instance.name())
                  .orElse(null);
      attributes.put(
          column,
          new Attribute(
              column.name(),
              PostgresTypeMapping.of(column),
              !column.nullable(),
              unreadable,
              PostgresTypeMapping.cuts(column)));
    }
    List<SourceColumn> key =
        Stream.concat(Stream.of(primaryKey), table.uniqueKeys().stream())
            .filter(columns -> !columns.isEmpty())
            .filter(
                columns ->
                    columns.stream()
                        .map(attributes::get)
                        .allMatch(column -> column.notNull() && column.unreadable() == null))
            .findFirst()
            .orElse(List.of());
    return new Outline(
        table.name(),
        List.copyOf(attributes.values()),
        key.stream().map(SourceColumn::name).toList());
  }

  @Override
  public Map<TableName, Map<String, Counter>> counters(List<TableName> written, Findings findings) {
    return explained(
        () -> {
          Map<Place, Counter> identities = new HashMap<>();
          session.list(IDENTITIES, row -> identities.put(place(row), counter(row, null)) == null);
          Map<Place, Optional<String>> defaults = new HashMap<>();
          session.list(
              DEFAULTS,
              row -> defaults.put(place(row), Optional.ofNullable(row.getString(3))) == null);
          List<Map.Entry<TableName, Counter>> sequences =
              session.list(
                  SEQUENCES,
                  row -> {
                    TableName name = new TableName(row.getString(1), row.getString(2));
                    return Map.entry(name, counter(row, name));
                  });
          Map<TableName, Map<String, Counter>> counters = new HashMap<>();
          new SqlServerCatalog(session, written)
              .readWithoutCapture()
              .tables()
              .forEach(
                  (name, table) -> {
                    Map<String, Counter> own =
                        counters.computeIfAbsent(name, none -> new HashMap<>());
                    for (SourceColumn column : table.columns()) {
                      Place place = new Place(table.objectId(), column.id());
                      Optional<String> definition = defaults.getOrDefault(place, Optional.of(""));
                      Optional<Counter> counter =
                          Optional.ofNullable(identities.get(place))
                              .or(() -> definition.flatMap(text -> drawnFrom(text, sequences)));
                      counter.ifPresent(found -> own.put(column.name(), found));
                      // A hidden default matters only where it is likely to number rows.
                      boolean suspect =
                          definition
                              .map(text -> NEXT_VALUE.matcher(text).matches())
                              .orElse(
                                  table.rowIdentity().equals(List.of(column))
                                      && column.precision() > 0);
                      if (counter.isEmpty() && suspect) {
                        findings.warning(
                            "Column "
                                + column.name()
                                + " of "
                                + name
                                + " may be numbered by a sequence that this login cannot see.",
                            "To take that into account, run at the source: GRANT VIEW DEFINITION TO <user>;");
                      }
                    }
                  });
          return counters;
        });
  }

  /** Without a schema in the default, only a sequence that is alone with its name can be meant. */
  private static Optional<Counter> drawnFrom(
      String definition, List<Map.Entry<TableName, Counter>> sequences) {
    Matcher names = NEXT_VALUE.matcher(definition);
    if (!names.matches()) {
      return Optional.empty();
    }
    List<Counter> found =
        sequences.stream()
            .filter(
                sequence ->
                    names.group(1) == null
                        || sequence
                            .getKey()
                            .schema()
                            .equalsIgnoreCase(names.group(1).replace("]]", "]")))
            .filter(
                sequence ->
                    sequence.getKey().name().equalsIgnoreCase(names.group(2).replace("]]", "]")))
            .map(Map.Entry::getValue)
            .toList();
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
  }

  @Override
  public List<String> preparations(List<TableName> tables) {
    if (!captured) {
      return List.of();
    }
    return explained(
        () -> {
          List<String> statements = new ArrayList<>();
          if (!new SqlServerCatalog(session, tables).isCaptureEnabled()) {
            statements.add("EXEC sys.sp_cdc_enable_db;");
          }
          CaptureCatalog underCapture = underCapture(tables);
          tables.stream()
              .filter(table -> underCapture.table(table).isEmpty())
              .forEach(table -> statements.add(CapturedTable.enableSql(table, "")));
          return statements;
        });
  }

  private CaptureCatalog underCapture(List<TableName> written) throws SQLException {
    SqlServerCatalog reader = new SqlServerCatalog(session, written);
    return captured && reader.isCaptureEnabled() ? reader.read() : new CaptureCatalog(Map.of());
  }

  private static Place place(ResultSet row) throws SQLException {
    return new Place(row.getInt(1), row.getInt(2));
  }

  private static Counter counter(ResultSet row, @Nullable TableName sequence) throws SQLException {
    BigDecimal increment = row.getBigDecimal(3);
    BigDecimal last = row.getBigDecimal(4);
    return new Counter(
        increment.toBigInteger(), last == null ? null : last.toBigInteger(), sequence);
  }

  private <T> T explained(PostgresSession.Work<T> work) {
    try {
      return work.run();
    } catch (SQLException e) {
      EspelhoException failure = SqlServerErrors.explain(settings, e);
      throw captured ? failure : SourceUrl.reworded(failure);
    }
  }

  @Override
  public void close() {
    session.close();
  }
}
