package espelho.query.store;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.WireType;
import espelho.query.plan.QueryTable;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;

/**
 * An unlogged table that holds one run's rows. No other run ever uses its name, so a job that
 * outlives a killed client can add to nothing that will be published.
 */
public final class RunStagingTable {
  /** Null while a row has broken no rule. */
  static final String REASON = "_espelho_reason";

  /**
   * A name holds the key of its target's lock, and whoever made it holds that lock while it lives.
   */
  private static final String LEFTOVERS =
      """
      select tablename from pg_catalog.pg_tables
      where schemaname = ? and tablename ~ '^staging_[0-9a-f]{16}_[0-9a-f]{32}$' and pg_catalog.pg_has_role(tableowner, 'USAGE')
      """;

  private static final String LOCKED_BY_OTHERS =
      """
      select classid::pg_catalog.int8 << 32 | objid::pg_catalog.int8 from pg_catalog.pg_locks
      where locktype = 'advisory' and objsubid = 1 and pid <> pg_catalog.pg_backend_pid()
        and database = (select oid from pg_catalog.pg_database where datname = pg_catalog.current_database())
      """;

  /** In a tie the source is right. The line break ends any comment in a user's order. */
  private static final String OUTRANKED =
      """
      (select _espelho_held from (select false as _espelho_held, %s union all select true, %s) s
        order by %s
          , _espelho_held limit 1)
      """;

  private final PostgresSession session;
  private final QueryTable table;
  private final String name;

  private RunStagingTable(PostgresSession session, QueryTable table, String name) {
    this.session = session;
    this.table = table;
    this.name = name;
  }

  /** Makes it in the form that the encoder's rows can be copied into. */
  public static RunStagingTable create(
      PostgresSession session, ControlTables schema, QueryTable table, RunLogEntry run)
      throws SQLException {
    RunStagingTable staging =
        new RunStagingTable(
            session,
            table,
            schema.table(
                prefix(AdvisoryLocks.key(table.name())) + run.id().toString().replace("-", "")));
    String columns =
        SqlNames.join(
            table.columns().staged(),
            ", ",
            column ->
                SqlNames.quote(column.name())
                    + " "
                    + (isLiteral(column) ? "pg_catalog.text" : column.target().type().declared()));
    session.execute(
        "create unlogged table %s (%s, %s pg_catalog.text) with (autovacuum_enabled = false)"
            .formatted(staging.name, columns, REASON));
    return staging;
  }

  /**
   * Drops what killed runs have left. The tables are listed first, so none of a run that begins
   * meanwhile is among them.
   */
  public static void dropLeftovers(PostgresSession session, ControlTables schema)
      throws SQLException {
    List<String> tables = session.query(LEFTOVERS, row -> row.getString(1), schema.name());
    List<String> inUse =
        tables.isEmpty()
            ? List.of()
            : session.query(LOCKED_BY_OTHERS, row -> prefix(row.getLong(1)));
    for (String leftover : tables) {
      if (inUse.stream().noneMatch(leftover::startsWith)) {
        session.execute("drop table if exists " + schema.table(leftover));
      }
    }
  }

  public String copyStatement() {
    return "copy %s (%s) from stdin (format binary)"
        .formatted(name, names(table.columns().staged(), ""));
  }

  public void drop() throws SQLException {
    session.execute("drop table if exists " + name);
  }

  /**
   * Gives every column its target's type. The conversion is an assignment, which refuses what does
   * not fit.
   */
  void parseLiterals() throws SQLException {
    List<Column> literals =
        table.columns().staged().stream().filter(RunStagingTable::isLiteral).toList();
    if (!literals.isEmpty()) {
      session.execute(
          "alter table "
              + name
              + SqlNames.join(
                  literals,
                  ",",
                  column ->
                      " alter %s type %s using %s"
                          .formatted(
                              SqlNames.quote(column.name()),
                              column.target().type().declared(),
                              SqlNames.fromText(column, SqlNames.quote(column.name())))));
    }
  }

  /** Without statistics the planner takes the keys for a few values that repeat. */
  void analyze() throws SQLException {
    session.execute(
        "analyze %s (%s, %s)".formatted(name, names(table.columns().key(), ""), REASON));
  }

  /** The rows, as {@code s}, for which a condition holds. */
  long count(String condition, Object... parameters) throws SQLException {
    return session.one(
        "select pg_catalog.count(*) from " + name + " s where " + condition,
        row -> row.getLong(1),
        parameters);
  }

  /**
   * Joins another row, whose values the function spells, to the row {@code s} with the same key.
   */
  String sameKey(Function<Column, String> other) {
    return SqlNames.join(
        table.columns().key(),
        " and ",
        column ->
            SqlNames.equal(
                column,
                other.apply(column),
                "s." + SqlNames.quote(column.name()) + "::" + SqlNames.quote(column.baseType())));
  }

  /** Joins the target's row {@code t} to the row {@code s} with the same key. */
  String sameKey() {
    return sameKey(column -> "t." + SqlNames.quote(column.name()));
  }

  /** Holds if another row, whose values the function spells, comes before the row {@code s}. */
  String outrankedBy(Function<Column, String> other, String seniority) {
    List<Column> written = table.columns().written();
    return OUTRANKED.formatted(
        names(written, "s."), SqlNames.join(written, ", ", other), seniority);
  }

  static String names(List<Column> columns, String qualifier) {
    return SqlNames.join(columns, ", ", column -> qualifier + SqlNames.quote(column.name()));
  }

  PostgresSession session() {
    return session;
  }

  QueryTable table() {
    return table;
  }

  String name() {
    return name;
  }

  private static boolean isLiteral(Column column) {
    return column.target().type().wireType() == WireType.LITERAL;
  }

  private static String prefix(long lockKey) {
    return "staging_" + HexFormat.of().toHexDigits(lockKey) + "_";
  }
}
