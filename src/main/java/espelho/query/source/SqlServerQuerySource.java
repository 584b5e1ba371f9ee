package espelho.query.source;

import static java.util.Objects.requireNonNull;

import espelho.config.SqlServerSettings;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.SourceColumn;
import espelho.connector.sqlserver.SourceTable;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.ValueReader;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.source.sqlserver.ColumnWidthCheck;
import espelho.source.sqlserver.reader.KeyBound;
import espelho.source.sqlserver.reader.KeySplitter;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/**
 * A SQL Server query source. Its connections cannot share a snapshot, so a read that must be consistent runs as a single statement, provided that the database keeps row versions.
 */
final class SqlServerQuerySource implements QuerySource {
  private static final String VERSIONING =
      "SELECT snapshot_isolation_state, is_read_committed_snapshot_on FROM sys.databases WHERE database_id = DB_ID()";
  private static final int SNAPSHOT_ISOLATION_ON = 1;
  private static final int RAISED_BY_DRIVER = 0;

  /** The isolation level under which one statement sees one moment. */
  private enum Versioning {
    NONE,
    READ_COMMITTED,
    SNAPSHOT
  }

  private final SqlServerSettings settings;
  private final SqlServerSession session;
  private final Map<TableName, SourceTable> tables = new HashMap<>();
  private Versioning versioning = Versioning.NONE;
  private boolean inSnapshotIsolation;

  SqlServerQuerySource(SqlServerSettings settings) {
    this.settings = settings;
    session = new SqlServerSession(settings);
  }

  @Override
  public String database() {
    return settings.database();
  }

  @Override
  public Map<TableName, SourceRelation> describe(List<TableName> written, Findings findings)
      throws SQLException {
    versioning =
        session
            .list(
                VERSIONING,
                row ->
                    row.getBoolean(2)
                        ? Versioning.READ_COMMITTED
                        : row.getInt(1) == SNAPSHOT_ISOLATION_ON
                            ? Versioning.SNAPSHOT
                            : Versioning.NONE)
            .get(0);
    SqlServerCatalog reader = new SqlServerCatalog(session, written);
    CaptureCatalog catalog = reader.readWithoutCapture();
    Map<TableName, SourceRelation> relations = new HashMap<>();
    for (TableName name : written) {
      SourceTable table = catalog.tables().get(name);
      if (table == null) {
        MissingTableError.report(name, reader.visibleTables(), findings);
      } else {
        tables.put(table.name(), table);
        relations.put(
            name,
            new SourceRelation(
                table.name(),
                fields(table.columns()),
                table.uniqueKeys().stream().map(SqlServerQuerySource::fields).toList()));
      }
    }
    return relations;
  }

  private static List<SourceField> fields(List<SourceColumn> columns) {
    return columns.stream().map(SqlServerValues::field).toList();
  }

  @Override
  public void advise(
      SourceRelation table,
      TableBinding binding,
      Map<TargetColumn, SourceField> fields,
      boolean snapshot,
      Findings findings) {
    fields.forEach(
        (target, field) -> ColumnWidthCheck.check(binding, target, column(table, field), findings));
    if (snapshot && versioning == Versioning.NONE) {
      findings.warning(
          "The source keeps no row versions, so a snapshot is not of one moment: a row whose key or indexed value changes during the read may be"
              + " absent until the next run.",
          "For exact snapshots, run: ALTER DATABASE "
              + SqlServerSession.quote(settings.database())
              + " SET ALLOW_SNAPSHOT_ISOLATION ON;");
    }
  }

  @Override
  public Optional<String> objection(
      SourceRelation table, List<SourceField> fields, SqlCondition where) throws SQLException {
    try {
      session.list("SELECT TOP (0) " + from(table, fields) + where.where(), row -> true);
      return Optional.empty();
    } catch (SQLException e) {
      if (e.getErrorCode() == RAISED_BY_DRIVER) {
        throw e;
      }
      return Optional.of(String.valueOf(e.getMessage()).replaceAll("\\.$", ""));
    }
  }

  @Override
  public String freeze(List<String> queries, BiConsumer<String, SQLException> refused) {
    return versioning.name();
  }

  @Override
  public void thaw() {
    // The connection would sit idle while the rows are published, and might be dropped meanwhile.
    session.disconnect();
  }

  @Override
  public boolean sharesItsMoment() {
    return false;
  }

  @Override
  public Optional<Watermark> highest(
      SourceRelation table, List<SourceField> fields, SqlCondition where) throws SQLException {
    SqlCondition marked = where.and(unmarked(fields).negated());
    if (fields.get(0).kind() == ValueKind.ROWVERSION) {
      marked = marked.and(compare(table, fields, Side.BELOW, lowestOpenVersion()));
    }
    String order =
        fields.stream()
            .map(field -> SqlServerSession.quote(field.name()) + " DESC")
            .collect(Collectors.joining(", "));
    return session
        .list(
            "SELECT TOP (1) " + from(table, fields) + marked.where() + " ORDER BY " + order,
            row -> Watermark.read(this, fields, row),
            marked.arguments())
        .stream()
        .flatMap(Optional::stream)
        .findFirst();
  }

  @Override
  public boolean hasNotReached(Watermark mark) throws SQLException {
    return mark.first().kind() == ValueKind.ROWVERSION && !mark.isSurelyBefore(lowestOpenVersion());
  }

  private Watermark lowestOpenVersion() throws SQLException {
    return new Watermark(
        session.list(
            "SELECT MIN_ACTIVE_ROWVERSION()",
            row -> Watermark.Part.of(ValueKind.ROWVERSION, row.getBytes(1))));
  }

  @Override
  public long count(SourceRelation table, SqlCondition where) throws SQLException {
    return session
        .list(
            "SELECT COUNT_BIG(*) FROM " + catalogued(table).quotedName() + where.where(),
            row -> row.getLong(1),
            where.arguments())
        .get(0);
  }

  @Override
  public SqlCondition compare(
      SourceRelation table, List<SourceField> fields, Side side, Watermark mark) {
    return SqlServerValues.compare(
        SqlServerValues.bound(fields.stream().map(field -> column(table, field)).toList(), mark),
        side);
  }

  @Override
  public SqlCondition unmarked(List<SourceField> fields) {
    return new SqlCondition(
        fields.stream()
            .map(field -> SqlServerSession.quote(field.name()) + " IS NULL")
            .collect(Collectors.joining(" OR ")),
        List.of());
  }

  @Override
  public List<SqlCondition> ranges(
      SourceRelation table, SqlCondition where, boolean wide, boolean snapshot, int readers)
      throws SQLException {
    List<SqlCondition> ranges = new ArrayList<>();
    SqlCondition from = SqlCondition.ALWAYS;
    if (wide && !(snapshot && versioning != Versioning.NONE)) {
      for (KeyBound bound :
          new KeySplitter(session, settings.chunkRows()).bounds(catalogued(table))) {
        ranges.add(from.and(SqlServerValues.compare(bound, Side.BELOW)));
        from = SqlServerValues.compare(bound, Side.AT_OR_ABOVE);
      }
    }
    ranges.add(from);
    return ranges;
  }

  @Override
  public String select(SourceRelation table, List<SourceField> fields) {
    return "SELECT " + from(table, fields);
  }

  /**
   * Only snapshot modes use SNAPSHOT isolation. Other reads stay at READ COMMITTED, where waiting for a locked row picks up a late commit.
   */
  @Override
  public Connection join(String moment, boolean snapshot) throws SQLException {
    boolean wanted = snapshot && Versioning.valueOf(moment) == Versioning.SNAPSHOT;
    if (wanted != inSnapshotIsolation) {
      session.attempt(
          List.of("SET TRANSACTION ISOLATION LEVEL " + (wanted ? "SNAPSHOT" : "READ COMMITTED")));
      inSnapshotIsolation = wanted;
    }
    return session.connection();
  }

  @Override
  public void claim(String select, SqlCondition where) {}

  @Override
  public Reader reader(SourceField field, ResultSet result, int column) throws SQLException {
    return ValueReader.of(result.getMetaData().getColumnTypeName(column), field.type())::read;
  }

  @Override
  public EspelhoException explain(SQLException error, String doing) {
    EspelhoException explained = SourceUrl.reworded(SqlServerErrors.explain(settings, error));
    return new EspelhoException(explained.kind(), "While " + doing + ": " + explained.getMessage());
  }

  @Override
  public void close() {
    session.close();
  }

  private String from(SourceRelation table, List<SourceField> fields) {
    return fields.stream()
            .map(field -> SqlServerSession.quote(field.name()))
            .collect(Collectors.joining(", "))
        + " FROM "
        + catalogued(table).quotedName();
  }

  private SourceColumn column(SourceRelation table, SourceField field) {
    return catalogued(table).columns().get(table.fields().indexOf(field));
  }

  private SourceTable catalogued(SourceRelation table) {
    return requireNonNull(tables.get(table.name()));
  }
}
