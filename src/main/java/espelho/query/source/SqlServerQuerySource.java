package espelho.query.source;

import static espelho.connector.sqlserver.ResultType.BYTES;
import static espelho.connector.sqlserver.ResultType.INTEGER;
import static espelho.connector.sqlserver.ResultType.TABLE_COLUMNS;
import static espelho.connector.sqlserver.SqlServerSession.quote;

import espelho.config.SqlServerSettings;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.ColumnWidthCheck;
import espelho.connector.sqlserver.KeyBound;
import espelho.connector.sqlserver.KeySplitter;
import espelho.connector.sqlserver.ReadRestrictions;
import espelho.connector.sqlserver.SourceStatement;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerCatalog.RowVersioning;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.connector.sqlserver.ValueReader;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.io.Reader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * A SQL Server query source. Its connections cannot share a snapshot, so a read that must be
 * consistent runs as a single statement, provided that the database keeps row versions.
 */
final class SqlServerQuerySource implements QuerySource {
  private static final SourceStatement FILTER_PROBE =
      SourceStatement.of("filter probe", TABLE_COLUMNS);
  private static final SourceStatement HIGHEST_WATERMARK =
      SourceStatement.of("highest watermark", TABLE_COLUMNS);
  private static final SourceStatement OPEN_ROWVERSION =
      SourceStatement.of("lowest open rowversion", BYTES);
  private static final SourceStatement ROW_COUNT = SourceStatement.of("row count", INTEGER);
  private static final SourceStatement ISOLATION_LEVEL = SourceStatement.of("isolation level");

  private static final int RAISED_BY_DRIVER = 0;

  private final SqlServerSettings settings;
  private final SqlServerSession session;
  private final ReadRestrictions restrictions;
  private final boolean hasUrl;

  private RowVersioning versioning = RowVersioning.NONE;
  private boolean inSnapshotIsolation;

  /** {@code hasUrl} is whether the file names the server by {@code url}, as messages then do. */
  SqlServerQuerySource(SqlServerSession session, boolean hasUrl) {
    this.hasUrl = hasUrl;
    this.session = session;
    settings = session.settings();
    restrictions = new ReadRestrictions(session);
  }

  @Override
  public String database() {
    return settings.database();
  }

  @Override
  public Map<TableName, SourceTable> describe(List<TableName> written, CheckFindings findings)
      throws SQLException {
    SqlServerCatalog catalog = new SqlServerCatalog(session, written);
    versioning = catalog.rowVersioning();
    Map<TableName, SourceTable> tables = catalog.tables();
    for (TableName name : written) {
      if (!tables.containsKey(name)) {
        MissingTableError.report(name, catalog.visibleTables(), findings);
      }
    }
    return tables;
  }

  @Override
  public void addWarnings(
      SourceTable table,
      TableBinding binding,
      Map<TargetColumn, SourceColumn> columns,
      boolean snapshot,
      CheckFindings findings) {
    columns.forEach((target, column) -> ColumnWidthCheck.check(binding, target, column, findings));
    columns
        .values()
        .forEach(column -> SqlServerTypes.checkReadable(binding.source(), column, findings));
    if (snapshot && versioning == RowVersioning.NONE) {
      findings.warning(
          binding.key().isEmpty()
              ? "The source keeps no row versions, so a snapshot of %s is not of one moment: a row that is updated during the read may be absent, or there twice, until the next run."
                  .formatted(table.name())
              : "The source keeps no row versions, so a snapshot is not of one moment: a row whose key or indexed value changes during the read may be"
                  + " absent until the next run.",
          "For exact snapshots, run: ALTER DATABASE %s SET ALLOW_SNAPSHOT_ISOLATION ON;"
              .formatted(quote(settings.database())));
    }
  }

  @Override
  public void checkRestrictions(List<Fields> reads, CheckFindings findings) throws SQLException {
    restrictions.check(
        reads.stream()
            .map(it -> new ReadRestrictions.Read(it.table(), it.copied(), it.keys(), null))
            .toList(),
        findings);
  }

  @Override
  public Optional<String> probeError(
      SourceTable table, List<SourceColumn> columns, SqlCondition where) throws SQLException {
    try {
      session.list(
          FILTER_PROBE, "SELECT TOP (0) " + from(table, columns) + where.where(), row -> true);
      return Optional.empty();
    } catch (SQLException e) {
      if (e.getErrorCode() == RAISED_BY_DRIVER) {
        throw e;
      }
      return Optional.of(String.valueOf(e.getMessage()).replaceAll("\\.$", ""));
    }
  }

  @Override
  public String beginSnapshot(
      List<String> queries, BiConsumer<String, SQLException> onLockFailure) {
    return versioning.name();
  }

  @Override
  public void endSnapshot() {
    // The connection would sit idle while the rows are published, and might be dropped meanwhile.
    session.disconnect();
  }

  @Override
  public boolean sharesSnapshot() {
    return false;
  }

  @Override
  public Optional<Watermark> highestWatermark(
      SourceTable table, List<SourceColumn> columns, SqlCondition where) throws SQLException {
    SqlCondition comparable = where.and(withoutWatermark(columns).negated());
    if (columns.get(0).kind() == SourceTypeCategory.ROWVERSION) {
      comparable = comparable.and(compare(columns, Comparison.BELOW, lowestOpenVersion()));
    }
    String order = SqlNames.join(columns, ", ", column -> quote(column.name()) + " DESC");
    String sql =
        "SELECT TOP (1) " + from(table, columns) + comparable.where() + " ORDER BY " + order;
    List<Optional<Watermark>> rows =
        session.list(
            HIGHEST_WATERMARK,
            sql,
            row -> Watermark.read(this, columns, row),
            comparable.arguments());
    return rows.isEmpty() ? Optional.empty() : rows.get(0);
  }

  @Override
  public boolean hasNotReached(Watermark watermark) throws SQLException {
    return watermark.first().kind() == SourceTypeCategory.ROWVERSION
        && !watermark.isSurelyBefore(lowestOpenVersion());
  }

  private Watermark lowestOpenVersion() throws SQLException {
    return new Watermark(
        session.list(
            OPEN_ROWVERSION,
            "SELECT MIN_ACTIVE_ROWVERSION()",
            row -> Watermark.Part.of(SourceTypeCategory.ROWVERSION, row.getBytes(1))));
  }

  @Override
  public long count(SourceTable table, SqlCondition where) throws SQLException {
    String sql = "SELECT COUNT_BIG(*) FROM " + quote(table.name()) + where.where();
    return session.list(ROW_COUNT, sql, row -> row.getLong(1), where.arguments()).get(0);
  }

  @Override
  public SqlCondition compare(List<SourceColumn> columns, Comparison side, Watermark watermark) {
    List<Object> values = new ArrayList<>();
    for (Watermark.Part part : watermark.parts()) {
      // A datetime counts thirds of a millisecond, but its literal may have only three digits.
      boolean millis = !columns.get(values.size()).type().equals("datetime2");
      values.add(
          millis && part.value() instanceof LocalDateTime time
              ? time.truncatedTo(ChronoUnit.MILLIS)
              : part.value());
    }
    return SqlServerRanges.compare(
        new KeyBound(columns.subList(0, values.size()), values, true), side);
  }

  @Override
  public SqlCondition withoutWatermark(List<SourceColumn> columns) {
    return new SqlCondition(
        SqlNames.join(columns, " OR ", column -> quote(column.name()) + " IS NULL"), List.of());
  }

  @Override
  public List<SqlCondition> ranges(
      SourceTable table, SqlCondition where, boolean unbounded, boolean snapshot, int readers)
      throws SQLException {
    if (snapshot && versioning != RowVersioning.NONE) {
      return List.of(SqlCondition.ALWAYS);
    }
    return unbounded
        ? SqlServerRanges.of(table, new KeySplitter(session, settings.chunkRows()))
        : where.seekRanges();
  }

  @Override
  public String select(SourceTable table, List<SourceColumn> columns) {
    return "SELECT " + from(table, columns);
  }

  /**
   * Only snapshot modes use SNAPSHOT isolation. Other reads stay at READ COMMITTED, where waiting
   * for a locked row picks up a late commit.
   */
  @Override
  public Connection joinSnapshot(String snapshotId, boolean snapshot) throws SQLException {
    boolean wanted = snapshot && RowVersioning.valueOf(snapshotId) == RowVersioning.SNAPSHOT;
    if (wanted != inSnapshotIsolation) {
      session.execute(
          ISOLATION_LEVEL,
          List.of("SET TRANSACTION ISOLATION LEVEL " + (wanted ? "SNAPSHOT" : "READ COMMITTED")));
      inSnapshotIsolation = wanted;
    }
    return session.connection();
  }

  @Override
  public Reader reader(SourceColumn column, ResultSet result, int index) throws SQLException {
    return ValueReader.of(result, index, column)::read;
  }

  @Override
  public EspelhoException explain(SQLException error, String doing) {
    EspelhoException plain = SqlServerErrors.explain(settings, error);
    EspelhoException explained = hasUrl ? SourceUrl.withQuerySettingNames(plain) : plain;
    return new EspelhoException(explained.kind(), "While " + doing + ": " + explained.getMessage());
  }

  @Override
  public void close() {
    session.close();
  }

  private static String from(SourceTable table, List<SourceColumn> columns) {
    return ValueReader.selectList(columns) + " FROM " + quote(table.name());
  }
}
