package espelho.query.store;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.catalog.ColumnText;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.query.plan.QueryTable;
import java.sql.SQLException;
import java.util.List;

/**
 * A table's rows in {@code ctrl_ingestion_quarantine}, with each value in PostgreSQL's text format.
 * A key has at most one entry, which is deleted when the same or a newer version of the row is
 * read. So a replay never overwrites a newer row. Without a key, each copy of a row has an entry,
 * and the entries of a watermark value are replaced together, as its rows are read together.
 */
final class QuarantineTable {
  static final String NAME = "ctrl_ingestion_quarantine";

  /** Groups instead of joining, so that NULLs are equal. */
  private static final String SAME_BOUNDS =
      """
      q.quarantine_id in (
        select pg_catalog.unnest(pg_catalog.array_agg(_espelho_id) filter (where _espelho_id is not null))
        from (select quarantine_id as _espelho_id, %s from %s q where q.target_table = %s
          union all select null, %s from %s) bounds
        group by %4$s having pg_catalog.bool_or(_espelho_id is null))
      """;

  private static final String HAS_COLUMNS =
      "q.target_table = ? and pg_catalog.jsonb_exists_all(q.row_data, ?::pg_catalog.text[])";

  private final RunStagingTable staging;
  private final PostgresSession session;
  private final QueryTable table;
  private final String entries;

  QuarantineTable(RunStagingTable staging) {
    this.staging = staging;
    session = staging.session();
    table = staging.table;
    entries = staging.schema.table(NAME);
  }

  /**
   * Deletes the entries that staged rows supersede, or whose keys a snapshot lacks, or that have
   * other masks.
   */
  void deleteSuperseded(RunTargetScope scope) throws SQLException {
    String ofTable = " q where q.target_table = ?";
    String target = table.name().toString();
    if (!session.exists(entries + ofTable, target)) {
      return;
    }
    if (staging.changedMasks().isPresent()) {
      // They may hold what the new masks hide.
      session.execute("delete from " + entries + ofTable, target);
      return;
    }
    String versionOrder = scope.unbounded() ? null : table.versionOrder();
    String notOlder =
        versionOrder == null
            ? ""
            : " and not " + staging.outrankedBy(QuarantineTable::value, versionOrder);
    String superseded =
        scope.replaces()
            ? scope.condition(table, QuarantineTable::value)
            : table.isKeyless()
                ? sameBounds()
                : "exists (select from %s s where %s%s)"
                    .formatted(
                        staging.quotedName(), staging.sameKey(QuarantineTable::value), notOlder);
    session.execute("delete from " + entries + ofTable + " and " + superseded, target);
  }

  private String sameBounds() {
    List<Column> bounds = table.columns().bounds();
    return SAME_BOUNDS.formatted(
        SqlNames.join(bounds, ", ", it -> value(it) + " as " + it.quoted()),
        entries,
        SqlNames.literal(table.name().toString()),
        Column.list(bounds, ""),
        staging.quotedName());
  }

  /** Deletes the entries that {@link #stage} has copied. */
  void deleteStaged(RunTargetScope scope) throws SQLException {
    if (table.isKeyless()) {
      session.execute(
          "delete from " + entries + " q where " + HAS_COLUMNS,
          table.name().toString(),
          names(table.columns().written()));
    } else {
      deleteSuperseded(scope);
    }
  }

  /** Stores the flagged staged rows, unless a newer version of the same key is already stored. */
  void storeFlagged() throws SQLException {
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
                SqlNames.join(columns, ", ", QuarantineTable::text),
                staging.quotedName(),
                table.isKeyless() ? "false" : staging.sameKey(QuarantineTable::value)),
        table.name().toString(),
        staging.runId,
        names(columns),
        table.name().toString());
  }

  /**
   * Copies the entries into staging, and returns how many. Skips an entry that lacks a written
   * column, since it would set that column to null.
   */
  long stage() throws SQLException {
    List<Column> columns = table.columns().visible();
    return session.execute(
        "insert into %s (%s) select %s from %s q where %s"
            .formatted(
                staging.quotedName(),
                Column.list(columns, ""),
                SqlNames.join(columns, ", ", QuarantineTable::value),
                entries,
                HAS_COLUMNS),
        table.name().toString(),
        names(table.columns().written()));
  }

  long size() throws SQLException {
    return session.count(entries + " where target_table = ?", table.name().toString());
  }

  /**
   * SQL for a staged value's text. IS NOT NULL would be false for a composite with a null field.
   */
  private static String text(Column column) {
    String value = ColumnText.printable(column, column.quoted());
    return "case when pg_catalog.num_nulls(%1$s) = 0 then pg_catalog.concat(%1$s) end"
        .formatted(value);
  }

  /** SQL for a column's value in the entry {@code q}. */
  static String value(Column column) {
    return "(q.row_data ->> " + SqlNames.literal(column.name()) + ")::" + column.quotedBaseType();
  }

  private static String[] names(List<Column> columns) {
    return columns.stream().map(Column::name).toArray(String[]::new);
  }
}
