package espelho.query.store;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.query.plan.QueryTable;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;

/**
 * Reduces a run's staged rows to the newest version of each key. In these statements a line break
 * follows the user's SQL, to end any comment in it.
 */
record StagingDeduplication(RunStagingTable staging) {
  /** Ties are broken by a hash of the row, so that every run keeps the same one. */
  private static final String KEEP_FIRST =
      """
      delete from %1$s where ctid = any (array(
        select place from (
          select ctid as place, pg_catalog.row_number() over (partition by %2$s order by %3$s
            , pg_catalog.md5(row(s.*)::pg_catalog.text)) as rank
          from %1$s s) ranked
        where rank > 1))
      """;

  /** Removes duplicate keys, and returns the number of rows removed. */
  long withinStaging() throws SQLException {
    QueryTable table = staging.table;
    String key = CatalogTable.Column.list(table.columns().key(), "");
    String repeats = "(select from %s group by %s having pg_catalog.count(*) > 1) repeated";
    long repeated =
        table.uniqueKeys() || table.isKeyless()
            ? 0
            : staging.session().count(repeats.formatted(staging.quotedName(), key));
    if (repeated == 0) {
      return 0;
    }
    if (table.dedupOrder() == null) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          String.format(
              Locale.ROOT,
              "%s has duplicate keys: %,d of the values of (%s) came more than once. Correct the source or primary_key, or set dedup_order_expr to say which row to keep.",
              table.source().name(),
              repeated,
              SqlNames.join(table.columns().key(), ", ", CatalogTable.Column::name)));
    }
    String sql = KEEP_FIRST.formatted(staging.quotedName(), key, table.dedupOrder());
    return staging.session().execute(sql);
  }

  /** Removes the rows of which the target holds a newer version, and returns how many. */
  long againstTarget(List<String> warnings) throws SQLException {
    QueryTable table = staging.table;
    String versionOrder = table.versionOrder();
    if (versionOrder == null) {
      return 0;
    }
    String outranked = staging.outrankedBy(column -> "t." + column.quoted(), versionOrder);
    String sql =
        "delete from %s s using %s t where %s and %s"
            .formatted(staging.quotedName(), table.target().only(), staging.sameKey(), outranked);
    long removed = staging.session().execute(sql);
    if (removed > 0 && table.isRankedByWindow()) {
      warnings.add(
          String.format(
              Locale.ROOT,
              "%,d of the rows were dropped, because the target holds their keys with a later value in the window's column. If that"
                  + " value can move earlier, the target is stale: set dedup_order_expr to a column that rises with each change and"
                  + " run with --force, or load the table whole.",
              removed));
    }
    return removed;
  }
}
