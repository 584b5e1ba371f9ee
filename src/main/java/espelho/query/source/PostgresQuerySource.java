package espelho.query.source;

import static java.util.Objects.requireNonNull;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.util.ServerErrorMessage;

/**
 * A PostgreSQL query source. All readers import one exported snapshot, so all see the same rows.
 */
final class PostgresQuerySource implements QuerySource {
  private static final Pattern SNAPSHOT_ID = Pattern.compile("[0-9A-F-]+");

  private final PostgresSettings settings;
  private final int chunkRows;
  private final SessionFactory sessions;
  private final Map<TableName, CatalogTable> tables = new HashMap<>();
  private @Nullable PostgresSession session;
  private boolean frozen;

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
  public Map<TableName, SourceRelation> describe(List<TableName> written, Findings findings)
      throws SQLException {
    Map<TableName, TableName> names = new LinkedHashMap<>();
    tables.putAll(
        PostgresCatalog.read(
            session(),
            catalog -> {
              List<TableName> all =
                  catalog.schemas().stream()
                      .flatMap(
                          schema ->
                              catalog.relations(schema).stream()
                                  .map(name -> new TableName(schema, name)))
                      .toList();
              for (TableName name : written) {
                List<TableName> found = CaptureCatalog.matching(name, all, table -> table);
                if (found.size() == 1) {
                  names.put(name, found.get(0));
                } else {
                  MissingTableError.report(name, all, findings);
                }
              }
              return catalog.describe(names.values());
            }));
    Map<TableName, SourceRelation> relations = new HashMap<>();
    names.forEach(
        (name, exact) -> relations.put(name, relation(requireNonNull(tables.get(exact)))));
    return relations;
  }

  private static SourceRelation relation(CatalogTable table) {
    Map<Long, SourceField> fields = new LinkedHashMap<>();
    table
        .targetColumns()
        .forEach(column -> fields.put((long) column.ordinal(), PostgresValues.field(column)));
    // An index says nothing of the rows that come from inheriting tables.
    List<List<SourceField>> keys =
        table.indexes().stream()
            .filter(
                index ->
                    index.valid()
                        && !index.partial()
                        && !table.hasHeirs()
                        && fields.keySet().containsAll(index.ordinals()))
            .map(index -> index.ordinals().stream().map(fields::get).toList())
            .toList();
    return new SourceRelation(table.name(), List.copyOf(fields.values()), keys);
  }

  @Override
  public void advise(
      SourceRelation table,
      TableBinding binding,
      Map<TargetColumn, SourceField> fields,
      boolean snapshot,
      Findings findings) {
    if (catalogued(table).rowSecurity()) {
      findings.warning(
          "Row-level security at the source may hide rows of "
              + table.name()
              + (snapshot ? ", which then count as gone." : "."),
          "If all are wanted, give the source's user BYPASSRLS.");
    }
  }

  @Override
  public Optional<String> objection(
      SourceRelation table, List<SourceField> fields, SqlCondition where) throws SQLException {
    try {
      session().execute(select(table, fields) + where.where() + " LIMIT 0");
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
  public String freeze(List<String> queries, BiConsumer<String, SQLException> refused)
      throws SQLException {
    PostgresSourceLocks.begin(session(), queries, refused);
    frozen = true;
    String snapshot =
        session().one("select pg_catalog.pg_export_snapshot()", row -> row.getString(1));
    session().execute("savepoint frozen");
    return snapshot;
  }

  @Override
  public void thaw() {
    frozen = false;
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
  public boolean sharesItsMoment() {
    return true;
  }

  @Override
  public Optional<Watermark> highest(
      SourceRelation table, List<SourceField> fields, SqlCondition where) throws SQLException {
    SqlCondition marked = where.and(unmarked(fields).negated());
    // Unqualified, the name would refer to the result column, which may have been cast to text.
    String order =
        SqlNames.join(
            fields,
            ", ",
            field -> SqlNames.quote(table.name()) + "." + SqlNames.quote(field.name()) + " DESC");
    return query(
            select(table, fields) + marked.where() + " ORDER BY " + order + " LIMIT 1",
            row -> Watermark.read(this, fields, row),
            marked.arguments())
        .stream()
        .flatMap(Optional::stream)
        .findFirst();
  }

  @Override
  public boolean hasNotReached(Watermark mark) {
    return false;
  }

  @Override
  public long count(SourceRelation table, SqlCondition where) throws SQLException {
    return query(
            "SELECT pg_catalog.count(*) FROM " + SqlNames.quote(table.name()) + where.where(),
            row -> row.getLong(1),
            where.arguments())
        .get(0);
  }

  @Override
  public SqlCondition compare(
      SourceRelation table, List<SourceField> fields, Side side, Watermark mark) {
    return compare(fields.subList(0, mark.parts().size()), side, List.of(mark.texts()));
  }

  static SqlCondition compare(List<SourceField> fields, Side side, List<String> values) {
    String operator =
        switch (side) {
          case AT_OR_ABOVE -> ">=";
          case BELOW -> "<";
          case AT_OR_BELOW -> "<=";
        };
    // Subtracting the overlap may give a value outside a small integer type's range.
    String bounds =
        SqlNames.join(
            fields,
            ", ",
            field ->
                "?::pg_catalog." + (field.kind() == ValueKind.INTEGER ? "int8" : field.type()));
    return new SqlCondition(
        "(%s) %s (%s)"
            .formatted(
                SqlNames.join(fields, ", ", field -> SqlNames.quote(field.name())),
                operator,
                bounds),
        values);
  }

  @Override
  public SqlCondition unmarked(List<SourceField> fields) {
    return new SqlCondition(SqlNames.join(fields, " OR ", PostgresValues::unmarked), List.of());
  }

  @Override
  public List<SqlCondition> ranges(
      SourceRelation table, SqlCondition where, boolean wide, boolean snapshot, int readers)
      throws SQLException {
    return new PostgresRangeSplitter(this, table, catalogued(table)).cut(where, chunkRows, readers);
  }

  @Override
  public String select(SourceRelation table, List<SourceField> fields) {
    return "SELECT "
        + SqlNames.join(fields, ", ", PostgresValues::selected)
        + " FROM "
        + SqlNames.quote(table.name());
  }

  @Override
  public Connection join(String moment, boolean snapshot) throws SQLException {
    Connection connection = session().connection();
    if (!frozen) {
      if (!SNAPSHOT_ID.matcher(moment).matches()) {
        throw new IllegalArgumentException("Not the id of a snapshot: " + moment);
      }
      // The driver streams a result only outside auto-commit.
      connection.setAutoCommit(false);
      session()
          .execute(
              "set transaction isolation level repeatable read, read only; set transaction snapshot '"
                  + moment
                  + "'");
      connection.setNetworkTimeout(
          Runnable::run, (int) settings.queryTimeout().plusSeconds(1).toMillis());
      connection.unwrap(PgConnection.class).setForceBinary(true);
      frozen = true;
    }
    return connection;
  }

  @Override
  public void claim(String select, SqlCondition where) throws SQLException {
    PostgresSourceLocks.claim(session(), select, where);
  }

  @Override
  public Reader reader(SourceField field, ResultSet result, int column) {
    return PostgresValues.reader(field);
  }

  @Override
  public EspelhoException explain(SQLException error, String doing) {
    boolean passing = PostgresErrors.kind(error) == EspelhoException.Kind.TRANSIENT;
    return SourceUrl.reworded(
        new EspelhoException(
            passing ? EspelhoException.Kind.TRANSIENT : EspelhoException.Kind.MISCONFIGURED,
            "The source failed while "
                + doing
                + ": "
                + PostgresErrors.describe(error)
                + ". "
                + (passing
                    ? "This may pass by itself; if it does not, see its log."
                    : "Check the table's filter, and see the source's log.")));
  }

  @Override
  public void close() {
    sessions.abort();
  }

  /**
   * Runs a query, and rolls back to a savepoint if it fails, so that one table's failure does not abort the transaction that holds the snapshot for the others.
   */
  <T> List<T> query(String sql, PostgresSession.RowReader<T> reader, Object... parameters)
      throws SQLException {
    try {
      return session().query(sql, reader, parameters);
    } catch (SQLException e) {
      if (frozen && !session().connection().isClosed()) {
        session().execute("rollback to frozen");
      }
      throw e;
    }
  }

  private CatalogTable catalogued(SourceRelation table) {
    return requireNonNull(tables.get(table.name()));
  }

  private PostgresSession session() {
    if (session == null) {
      try {
        session = sessions.open("espelho source");
      } catch (EspelhoException e) {
        throw SourceUrl.reworded(e);
      }
    }
    return session;
  }
}
