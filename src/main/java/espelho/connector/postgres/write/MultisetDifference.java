package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.SqlNames;
import java.sql.SQLException;
import java.util.List;

/**
 * The rows that a {@link StagingTable} without a key has more often than its live table, and those
 * that it has less often. Rows are paired by sorting their digests, so the cost does not depend on
 * how often a row repeats.
 *
 * @param settled those of the written columns that every live row was written with
 * @param mayBeOld the condition on {@code t} for the live rows that may lack the others
 * @param accepted the condition on {@code s} for the staged rows that take part
 * @param inScope the condition on {@code t} for the live rows that take part
 */
record MultisetDifference(
    StagingTable staging,
    List<Column> written,
    List<Column> settled,
    String mayBeOld,
    String accepted,
    String inScope) {

  private static final String SIDE =
      "select %2$s as side, %1$s.tableoid as relation, %1$s.ctid as place, %3$s from %4$s %1$s where %5$s";

  /** Of the copies on the side that has more, those beyond the other side's number. */
  private static final String UNPAIRED =
      """
      select side, relation, place%3$s from (
        select *, pg_catalog.row_number() over (partition by %2$s, side order by relation, place) as copy,
          pg_catalog.sum((side > 0)::pg_catalog.int4) over (partition by %2$s) as staged,
          pg_catalog.count(*) over (partition by %2$s) as total
        from (%1$s) sides) counted
      where copy > case when side > 0 then total - staged else staged end
      """;

  /**
   * One statement, so that the places hold. The count makes every delete happen before the first
   * insert, which frees unique values.
   */
  private static final String APPLY =
      """
      with unpaired as materialized (%s),
      gone as (%s),
      added as (
        insert into %s (%s) overriding system value select %s from %s s
        where s.ctid = any (array(select place from unpaired where side > 0)) and (select pg_catalog.count(*) from gone) >= 0
        returning 1)
      select (select pg_catalog.count(*) from added), (select pg_catalog.count(*) from gone),
        (select pg_catalog.count(*) from unpaired where %s)
      """;

  /** The rows written, and the number that should have been. */
  record Outcome(long inserted, long deleted, long expected) {}

  /** Inserts the missing copies, having deleted the extra ones if asked. */
  Outcome apply(boolean deletesExtras) throws SQLException {
    String sql =
        APPLY.formatted(
            unpaired(),
            deletesExtras ? deleteExtras() : "select where false",
            SqlNames.quote(staging.live.name()),
            Column.list(written, ""),
            Column.list(written, "s."),
            staging.quotedName(),
            deletesExtras ? "true" : "side > 0");
    return staging
        .session()
        .queryOne(sql, row -> new Outcome(row.getLong(1), row.getLong(2), row.getLong(3)));
  }

  boolean hasMissingRows() throws SQLException {
    return staging.session().exists("(" + unpaired() + ") unpaired where side > 0");
  }

  /** A {@code ctid} is unique only within a partition. */
  private String deleteExtras() {
    CatalogTable live = staging.live;
    String extra =
        live.kind() == 'p'
            ? "(t.tableoid, t.ctid) in (select relation, place from unpaired where side < 0)"
            : "t.ctid = any (array(select place from unpaired where side < 0))";
    return "delete from %s t where %s returning 1".formatted(live.only(), extra);
  }

  /** Equal rows pair first. The rest then pair without the columns that old rows lack. */
  private String unpaired() {
    String sides =
        SIDE.formatted("s", 1, digests("s.", "true"), staging.quotedName(), accepted)
            + " union all "
            + SIDE.formatted("t", -1, digests("t.", mayBeOld), staging.live.only(), inScope);
    return settled.equals(written)
        ? UNPAIRED.formatted(sides, "whole", "")
        : UNPAIRED.formatted(UNPAIRED.formatted(sides, "whole", ", settled"), "settled", "");
  }

  private String digests(String qualifier, String pairsLoosely) {
    String whole = RowImage.digest(written, qualifier) + " as whole";
    return settled.equals(written)
        ? whole
        : "%s, case when %s then %s end as settled"
            .formatted(whole, pairsLoosely, RowImage.digest(settled, qualifier));
  }
}
