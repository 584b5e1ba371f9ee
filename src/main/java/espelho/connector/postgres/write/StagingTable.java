package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.catalog.LiteralLossCheck;
import espelho.connector.postgres.session.ColumnValueException;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.model.WireType;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;

/**
 * A table, usually in {@code control_schema}, that collects rows until {@link StagingMerge}
 * publishes them to the live table. A stream's staged load and a query source's run each have a
 * subclass. In SQL, a staged row is {@code s} and a live row is {@code t}.
 */
public abstract class StagingTable {
  protected static final String TEMPORARY_SCHEMA = "pg_temp";

  final PostgresSession session;
  final TableName name;
  final CatalogTable live;
  final List<Column> key;

  protected StagingTable(
      PostgresSession session, TableName name, CatalogTable live, List<Column> key) {
    this.session = session;
    this.name = name;
    this.live = live;
    this.key = key;
  }

  /** Creates the table from a column list. One that is not durable is unlogged, and unvacuumed. */
  protected final void create(String elements, boolean durable) throws SQLException {
    String sql =
        durable || name.schema().equals(TEMPORARY_SCHEMA)
            ? "create table %s (%s)"
            : "create unlogged table %s (%s) with (autovacuum_enabled = false)";
    session.execute(sql.formatted(quotedName(), elements));
  }

  /**
   * Converts columns that were staged as text to their target types, outside any transaction. The
   * conversion is an assignment, so it rejects values that do not fit.
   */
  protected final void parseText(List<Column> columns, List<LiteralLossCheck> checks)
      throws SQLException {
    if (columns.isEmpty()) {
      return;
    }
    try {
      rejectAltered(checks);
      session.execute(conversion(columns));
    } catch (SQLException e) {
      if (PostgresErrors.mayBeDataError(e)) {
        session.inTransaction(() -> rejectBadColumn(columns, e));
      }
      throw e;
    }
  }

  private void rejectAltered(List<LiteralLossCheck> checks) throws SQLException {
    if (checks.isEmpty()) {
      return;
    }
    String altering =
        SqlNames.join(
            checks,
            " ",
            check ->
                "when %s then %s"
                    .formatted(check.alters(check.column().quoted()), checks.indexOf(check)));
    String sql =
        "select failed from (select case %s end as failed from %s) s where failed is not null limit 1"
            .formatted(altering, quotedName());
    List<Integer> failed = session.query(sql, row -> row.getInt(1));
    if (!failed.isEmpty()) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "A row cannot be written to %s: %s"
              .formatted(live.name(), checks.get(failed.get(0)).message()));
    }
  }

  private String conversion(List<Column> columns) {
    return "alter table "
        + quotedName()
        + SqlNames.join(
            columns,
            ",",
            column ->
                " alter %s type %s using %s"
                    .formatted(
                        column.quoted(),
                        column.target().type().declared(),
                        column.fromText(column.quoted())));
  }

  private void rejectBadColumn(List<Column> columns, SQLException error) throws SQLException {
    ValueProbe probe = new ValueProbe(session, error);
    for (Column column : columns) {
      String value = column.fromText("s." + column.quoted());
      if (PostgresErrors.isDataError(error)) {
        value = ValueProbe.assignment(value, column.target().type());
      }
      if (probe.reproduces(
          "select pg_catalog.count(%s) from %s s".formatted(value, quotedName()))) {
        throw new EspelhoException(
            EspelhoException.Kind.BAD_RECORD,
            "PostgreSQL rejected a row for table %s, column %s: %s. Correct the value at the source or change the column's type, and run again: nothing was published."
                .formatted(
                    live.name(),
                    RejectedRow.withType(column.target()),
                    PostgresErrors.describe(
                        PostgresErrors.isDataError(error)
                            ? error
                            : ColumnValueException.unparsable(column.target(), error))));
      }
    }
  }

  public final void drop() throws SQLException {
    session.execute("drop table if exists " + quotedName());
  }

  /** Counts the staged rows that meet a condition on {@code s}. */
  public final long count(String condition, Object... parameters) throws SQLException {
    return session.count(quotedName() + " s where " + condition, parameters);
  }

  /** A condition: the live row {@code t} has the key of the staged row {@code s}. */
  public final String sameKey() {
    return sameKey(column -> "t." + column.quoted());
  }

  /** A condition: the row whose columns the function gives as SQL has the key of {@code s}. */
  public final String sameKey(Function<Column, String> other) {
    return SqlNames.join(
        key,
        " and ",
        column ->
            column.equalTo(
                other.apply(column), "s." + column.quoted() + "::" + column.quotedBaseType()));
  }

  /** A condition that the live row {@code t} meets if a staged row has its value in this column. */
  final String spanOf(Column column) throws SQLException {
    String value = "s." + column.quoted();
    String held = "t." + column.quoted();
    String end = "(select %1$s from %2$s s where %1$s is not null order by 1 %3$s limit 1)";
    boolean hasNull = session.exists(quotedName() + " s where " + value + " is null");
    if (column.target().type().wireType() == WireType.TEXT) {
      // The two tables may sort text differently. Under OR, this would be run once for each row.
      String staged =
          "any (select %s::%s from %s s)".formatted(value, column.quotedBaseType(), quotedName());
      return hasNull ? "true" : column.equalTo(held, staged);
    }
    String span =
        "%s between %s and %s"
            .formatted(
                held,
                end.formatted(value, quotedName(), "asc"),
                end.formatted(value, quotedName(), "desc"));
    return hasNull ? "(%s or %s is null)".formatted(span, held) : span;
  }

  public final PostgresSession session() {
    return session;
  }

  public final String quotedName() {
    return SqlNames.quote(name);
  }
}
