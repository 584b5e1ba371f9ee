package espelho.query.source;

import static espelho.connector.postgres.session.SqlNames.quote;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.EspelhoException;
import espelho.model.MaskTypeCheck;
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
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.util.ServerErrorMessage;

/** A PostgreSQL query source. All readers import one exported snapshot, and see the same rows. */
final class PostgresQuerySource implements QuerySource {
  private static final Pattern SNAPSHOT_ID = Pattern.compile("[0-9A-F-]+");

  /** A table's row type may be named like a built-in type, which is then the one that is meant. */
  private static final String TYPES_WITH_PARTS =
      """
      select typname from pg_catalog.pg_type where typname = any (?::pg_catalog.name[])
      group by typname having pg_catalog.bool_and(typtype in ('c', 'r', 'm'))
      """;

  private final PostgresSettings settings;
  private final int chunkRows;
  private final SessionFactory sessions;
  private final Set<TableName> withRowSecurity = new HashSet<>();
  private final Set<String> typesWithParts = new HashSet<>();
  private @Nullable PostgresSession session;
  private boolean inSnapshot;

  PostgresQuerySource(PostgresSettings settings, int chunkRows) {
    this.settings = settings;
    this.chunkRows = chunkRows;
    sessions = new SessionFactory(settings);
  }

  @Override
  public String database() {
    return settings.database();
  }

  @Override
  public Map<TableName, SourceTable> describe(List<TableName> written, CheckFindings findings)
      throws SQLException {
    Map<TableName, SourceTable> tables = new HashMap<>();
    for (Map.Entry<TableName, PostgresSourceTables.Entry> found :
        PostgresSourceTables.read(session(), written, findings).entrySet()) {
      SourceTable table = found.getValue().table();
      tables.put(found.getKey(), table);
      if (found.getValue().relation().rowSecurity()) {
        withRowSecurity.add(table.name());
      }
    }
    Object types =
        tables.values().stream()
            .flatMap(table -> table.columns().stream())
            .map(column -> PostgresArrays.innermost(column.type()))
            .distinct()
            .toArray(String[]::new);
    typesWithParts.addAll(session().query(TYPES_WITH_PARTS, row -> row.getString(1), types));
    return tables;
  }

  @Override
  public SourceColumn readFor(SourceColumn column, ColumnType target) {
    return PostgresValues.readFor(column, target);
  }

  @Override
  public boolean hasParts(SourceColumn column) {
    return typesWithParts.contains(PostgresArrays.innermost(column.type()));
  }

  @Override
  public void addWarnings(
      SourceTable table,
      TableBinding binding,
      Map<TargetColumn, SourceColumn> columns,
      boolean snapshot,
      CheckFindings findings) {
    columns.forEach(new MaskTypeCheck(binding, findings)::refusesLength);
    if (withRowSecurity.contains(table.name())) {
      findings.warning(
          "Row-level security at the source may hide rows of "
              + table.name()
              + (snapshot ? ", which then count as gone." : "."),
          "If all are wanted, give the source's user BYPASSRLS.");
    }
  }

  @Override
  public Optional<String> probeError(
      SourceTable table, List<SourceColumn> columns, SqlCondition where) throws SQLException {
    try {
      session().execute(select(table, columns) + where.where() + " LIMIT 0");
      return Optional.empty();
    } catch (SQLException e) {
      if (PostgresErrors.kind(e) == EspelhoException.Kind.TRANSIENT) {
        throw e;
      }
      return Optional.of(
          PostgresErrors.field(e, ServerErrorMessage::getMessage)
              .orElse("write a question mark that is an operator as ??"));
    }
  }

  @Override
  public String beginSnapshot(List<String> queries, BiConsumer<String, SQLException> onLockFailure)
      throws SQLException {
    PostgresSourceLocks.begin(session(), queries, onLockFailure);
    inSnapshot = true;
    String snapshot =
        session().queryOne("select pg_catalog.pg_export_snapshot()", row -> row.getString(1));
    session().execute("savepoint frozen");
    return snapshot;
  }

  @Override
  public void endSnapshot() {
    inSnapshot = false;
    try {
      if (session != null) {
        session.execute("rollback");
      }
    } catch (SQLException lost) {
      // The transaction has ended with its connection.
      session = null;
    }
  }

  @Override
  public boolean sharesSnapshot() {
    return true;
  }

  @Override
  public Optional<Watermark> highestWatermark(
      SourceTable table, List<SourceColumn> columns, SqlCondition where) throws SQLException {
    SqlCondition comparable = where.and(withoutWatermark(columns).negated());
    // Unqualified, the name would refer to the result column, which may have been cast to text.
    String qualifier = quote(table.name()) + ".";
    String order = SqlNames.join(columns, ", ", it -> qualifier + quote(it.name()) + " DESC");
    String sql = select(table, columns) + comparable.where() + " ORDER BY " + order + " LIMIT 1";
    List<Optional<Watermark>> rows =
        query(sql, row -> Watermark.read(this, columns, row), comparable.arguments());
    return rows.isEmpty() ? Optional.empty() : rows.get(0);
  }

  @Override
  public long count(SourceTable table, SqlCondition where) throws SQLException {
    String sql = "SELECT pg_catalog.count(*) FROM " + quote(table.name()) + where.where();
    return query(sql, row -> row.getLong(1), where.arguments()).get(0);
  }

  @Override
  public SqlCondition compare(List<SourceColumn> columns, Comparison side, Watermark watermark) {
    return compare(columns.subList(0, watermark.parts().size()), side, List.of(watermark.texts()));
  }

  static SqlCondition compare(List<SourceColumn> columns, Comparison side, List<String> values) {
    String operator =
        switch (side) {
          case AT_OR_ABOVE -> ">=";
          case BELOW -> "<";
          case AT_OR_BELOW -> "<=";
        };
    String names = SqlNames.join(columns, ", ", column -> quote(column.name()));
    // Subtracting the overlap may give a value outside a small integer type's range.
    String bounds =
        SqlNames.join(
            columns,
            ", ",
            it ->
                "?::pg_catalog." + (it.kind() == SourceTypeCategory.INTEGER ? "int8" : it.type()));
    return new SqlCondition("(%s) %s (%s)".formatted(names, operator, bounds), values);
  }

  @Override
  public SqlCondition withoutWatermark(List<SourceColumn> columns) {
    return new SqlCondition(
        SqlNames.join(columns, " OR ", PostgresValues::withoutWatermark), List.of());
  }

  @Override
  public List<SqlCondition> ranges(
      SourceTable table, SqlCondition where, boolean unbounded, boolean snapshot, int readers)
      throws SQLException {
    return new PostgresRangeSplitter(this, table).split(where, chunkRows, readers);
  }

  @Override
  public String select(SourceTable table, List<SourceColumn> columns) {
    String list = SqlNames.join(columns, ", ", PostgresValues::selectExpression);
    return "SELECT " + list + " FROM " + quote(table.name());
  }

  @Override
  public Connection joinSnapshot(String snapshotId, boolean snapshot) throws SQLException {
    Connection connection = session().connection();
    if (!inSnapshot) {
      if (!SNAPSHOT_ID.matcher(snapshotId).matches()) {
        throw new IllegalArgumentException("Not the id of a snapshot: " + snapshotId);
      }
      // The driver streams a result only outside auto-commit.
      connection.setAutoCommit(false);
      String sql =
          "set transaction isolation level repeatable read, read only; set transaction snapshot '%s'";
      session().execute(sql.formatted(snapshotId));
      connection.setNetworkTimeout(
          Runnable::run, (int) settings.queryTimeout().plusSeconds(1).toMillis());
      connection.unwrap(PgConnection.class).setForceBinary(true);
      inSnapshot = true;
    }
    return connection;
  }

  @Override
  public void lockTables(String select, SqlCondition where) throws SQLException {
    PostgresSourceLocks.lockOrFail(session(), select, where);
  }

  @Override
  public Reader reader(SourceColumn column, ResultSet result, int index) {
    return PostgresValues.reader(column);
  }

  @Override
  public EspelhoException explain(SQLException error, String doing) {
    boolean isTransient = PostgresErrors.kind(error) == EspelhoException.Kind.TRANSIENT;
    String remedy =
        isTransient
            ? "This may pass by itself; if it does not, see its log."
            : "Check the table's filter, and see the source's log.";
    return SourceUrl.withQuerySettingNames(
        new EspelhoException(
            isTransient ? EspelhoException.Kind.TRANSIENT : EspelhoException.Kind.MISCONFIGURED,
            "The source failed while %s: %s. %s"
                .formatted(doing, PostgresErrors.describe(error), remedy)));
  }

  @Override
  public void close() {
    sessions.abort();
  }

  /**
   * Runs a query, and rolls back to a savepoint if it fails, so that one table's failure does not
   * abort the transaction that holds the snapshot for the others.
   */
  <T> List<T> query(String sql, PostgresSession.RowReader<T> reader, Object... parameters)
      throws SQLException {
    try {
      return session().query(sql, reader, parameters);
    } catch (SQLException e) {
      if (inSnapshot && !session().connection().isClosed()) {
        session().execute("rollback to frozen");
      }
      throw e;
    }
  }

  private PostgresSession session() {
    if (session == null) {
      try {
        session = sessions.open("espelho source");
      } catch (EspelhoException e) {
        throw SourceUrl.withQuerySettingNames(e);
      }
    }
    return session;
  }
}
