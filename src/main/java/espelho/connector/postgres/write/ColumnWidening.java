package espelho.connector.postgres.write;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.TableIdentity;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.SourceEvent.WiderColumn;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Widens a target table's columns, for {@code schema_changes: follow}. */
public final class ColumnWidening {
  private static final Logger LOG = LoggerFactory.getLogger(ColumnWidening.class);

  /** ALTER COLUMN ... TYPE resets a collation that it does not repeat. */
  private static final String COLLATION =
      """
      select ' collate ' || attcollation::pg_catalog.regcollation from pg_catalog.pg_attribute a
      join pg_catalog.pg_type t on t.oid = atttypid
      where attrelid = ?::pg_catalog.oid and attname = ?::pg_catalog.name and attcollation <> typcollation
      """;

  /** The objects that make PostgreSQL refuse another type for a column. */
  private static final String DEPENDENTS =
      """
      select distinct pg_catalog.pg_describe_object(
        case when r.oid is null then d.classid else 'pg_catalog.pg_class'::pg_catalog.regclass end,
        coalesce(r.ev_class, d.objid), 0)
      from pg_catalog.pg_depend d
      join pg_catalog.pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
      left join pg_catalog.pg_rewrite r
        on d.classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass and r.oid = d.objid
      where d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass and d.deptype = 'n'
        and d.classid <> 'pg_catalog.pg_constraint'::pg_catalog.regclass
        and d.refobjid = ?::pg_catalog.oid and a.attname = ?::pg_catalog.name
      order by 1
      """;

  private final PostgresSession session;
  private final CatalogTable live;

  /** By the name that the column has now. */
  private final Map<String, WiderColumn> columns = new LinkedHashMap<>();

  /** Leaves out a column that someone has altered meanwhile, which may be wider already. */
  private ColumnWidening(PostgresSession session, CatalogTable live, List<WiderColumn> wanted) {
    this.session = session;
    this.live = live;
    for (WiderColumn wider : wanted) {
      TargetColumn known = wider.column();
      live.targetColumns().stream()
          .filter(now -> now.ordinal() == known.ordinal() && now.notNull() == known.notNull())
          .filter(now -> now.type().declared().equals(known.type().declared()))
          .forEach(now -> columns.put(now.name(), wider));
    }
  }

  /** Alters each live table and, during a staged load, its staging table, in one transaction. */
  public static void widen(
      PostgresSession session,
      LockedTables tables,
      List<WiderColumn> wanted,
      BiConsumer<TableIdentity, TableIdentity> rewrites)
      throws SQLException {
    Map<TableName, List<WiderColumn>> bySource =
        wanted.stream()
            .collect(Collectors.groupingBy(WiderColumn::table, TreeMap::new, Collectors.toList()));
    for (Map.Entry<TableName, List<WiderColumn>> table : bySource.entrySet()) {
      List<CatalogTable> both = tables.liveAndStaging(table.getKey());
      ColumnWidening widening = new ColumnWidening(session, both.get(0), table.getValue());
      if (!widening.columns.isEmpty()) {
        session
            .transaction(() -> widening.alter(tables, both, rewrites))
            .forEach(sql -> LOG.info("Followed the source with: {}", sql));
      }
    }
  }

  private List<String> alter(
      LockedTables locked,
      List<CatalogTable> tables,
      BiConsumer<TableIdentity, TableIdentity> rewrites)
      throws SQLException {
    // Locked first, so that a wait for readers is retried, and nobody truncates between the two
    // identities.
    session.execute("lock table " + SqlNames.quote(live.name()));
    locked.requireUnchanged(session, tables);
    TableIdentity before = identity();
    List<String> statements = new ArrayList<>();
    for (CatalogTable table : tables) {
      String sql = statement(table);
      execute(sql);
      statements.add(sql);
    }
    TableIdentity after = identity();
    if (before.wasRewrittenTo(after)) {
      rewrites.accept(before, after);
    }
    return statements;
  }

  /** One statement, so that the table is rewritten at most once. */
  private String statement(CatalogTable table) throws SQLException {
    StringJoiner sql =
        new StringJoiner(", ", "ALTER TABLE " + SqlNames.quote(table.name()) + " ", "");
    for (Map.Entry<String, WiderColumn> column : columns.entrySet()) {
      String name = SqlNames.quote(column.getKey());
      WiderColumn wider = column.getValue();
      if (wider.type() != null) {
        String collation =
            String.join(
                "",
                session.query(COLLATION, row -> row.getString(1), table.oid(), column.getKey()));
        // A cast from char(n) strips the padding, which SQL Server keeps.
        boolean unpads =
            wider.column().type().name().equals("bpchar") && !wider.type().startsWith("char(");
        sql.add(
            "ALTER "
                + name
                + " TYPE "
                + wider.type()
                + collation
                + (unpads ? " USING pg_catalog.textin(pg_catalog.bpcharout(" + name + "))" : ""));
      }
      if (wider.dropsNotNull()) {
        sql.add("ALTER " + name + " DROP NOT NULL");
      }
    }
    return sql.toString();
  }

  /**
   * A rewrite that has run out of time would only do so again, and lock out the readers each time.
   */
  private void execute(String sql) throws SQLException {
    session.savepoint(
        () -> session.execute(sql),
        error ->
            PostgresErrors.kind(error) != EspelhoException.Kind.TRANSIENT
                || PostgresErrors.isCancelled(error),
        error -> {
          throw refusal(sql, error);
        });
  }

  private EspelhoException refusal(String sql, SQLException error) throws SQLException {
    List<String> dependents = new ArrayList<>();
    for (Map.Entry<String, WiderColumn> column : columns.entrySet()) {
      if (column.getValue().type() != null) {
        dependents.addAll(
            session.query(DEPENDENTS, row -> row.getString(1), live.oid(), column.getKey()));
      }
    }
    String cause =
        dependents.isEmpty()
            ? PostgresErrors.describe(error)
                + ". The server's log has the details. Run this yourself"
            : "PostgreSQL does not alter a column that %s uses, and the job drops nothing. In one transaction, drop that, run this, and create it again"
                .formatted(String.join(" or ", dependents));
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The table %s cannot be widened to hold its source's values: %s: %s; Then run the job again."
            .formatted(live.name(), cause, sql));
  }

  private TableIdentity identity() throws SQLException {
    return requireNonNull(
        TableStorageIdentity.identities(session, List.of(live.name())).get(live.name()));
  }
}
