package espelho.query.store;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.query.plan.QueryTable;
import java.sql.SQLException;
import java.util.List;

/**
 * A table's rows in {@code ctrl_ingestion_quarantine}, each value as PostgreSQL's own text. A key
 * has one entry at most, which goes when the key is read again in a version that is no older, so a
 * replay never undoes a newer row.
 */
final class QuarantineTable {
  private final RunStagingTable staging;
  private final PostgresSession session;
  private final QueryTable table;
  private final String entries;

  QuarantineTable(RunStagingTable staging, ControlTables schema) {
    this.staging = staging;
    session = staging.session();
    table = staging.table();
    entries = schema.table("ctrl_ingestion_quarantine");
  }

  /**
   * Forgets the entries that the staged rows overtake: in a snapshot, also those of keys that have
   * vanished.
   */
  void forget(RunScope scope) throws SQLException {
    String mine = " q where q.target_table = ?";
    String target = table.name().toString();
    if (!session.exists(entries + mine, target)) {
      return;
    }
    String seniority = scope.wide() ? null : table.seniority();
    String overtaken =
        scope.replaces()
            ? scope.condition(table, QuarantineTable::value)
            : "exists (select from "
                + staging.quotedName()
                + " s where "
                + staging.sameKey(QuarantineTable::value)
                + (seniority == null
                    ? ""
                    : " and not " + staging.outrankedBy(QuarantineTable::value, seniority))
                + ")";
    session.execute("delete from " + entries + mine + " and " + overtaken, target);
  }

  /** Keeps the staged rows that have a reason, unless a newer version of their key is kept. */
  void keep(RunLogEntry run) throws SQLException {
    List<Column> columns = table.columns().visible();
    session.execute(
        """
        insert into %s (target_table, run_id, reason, row_data, quarantined_at)
        select ?, ?, %s, pg_catalog.jsonb_object(?::pg_catalog.text[], array[%s]), pg_catalog.now() from %s s
        where %2$s is not null and not exists (select from %1$s q where q.target_table = ? and %s)
        """
            .formatted(
                entries,
                RunStagingTable.REASON,
                SqlNames.join(
                    columns,
                    ", ",
                    column ->
                        "case when %1$s is not null then pg_catalog.concat(%1$s) end"
                            .formatted(column.quoted())),
                staging.quotedName(),
                staging.sameKey(QuarantineTable::value)),
        table.name().toString(),
        run.id(),
        names(columns),
        table.name().toString());
  }

  /**
   * Stages the entries again, and returns how many. One that lacks a column would blank it, and
   * stays.
   */
  long stage() throws SQLException {
    List<Column> columns = table.columns().visible();
    return session.execute(
        "insert into %s (%s) select %s from %s q where q.target_table = ? and pg_catalog.jsonb_exists_all(q.row_data, ?::pg_catalog.text[])"
            .formatted(
                staging.quotedName(),
                Column.list(columns, ""),
                SqlNames.join(columns, ", ", QuarantineTable::value),
                entries),
        table.name().toString(),
        names(table.columns().written()));
  }

  long size() throws SQLException {
    return session.count(entries + " where target_table = ?", table.name().toString());
  }

  private static String value(Column column) {
    return "(q.row_data ->> " + RunScope.literal(column.name()) + ")::" + column.quotedBaseType();
  }

  private static String[] names(List<Column> columns) {
    return columns.stream().map(Column::name).toArray(String[]::new);
  }
}
