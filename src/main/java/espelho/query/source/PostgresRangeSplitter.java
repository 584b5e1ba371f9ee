package espelho.query.source;

import static espelho.connector.postgres.session.SqlNames.quote;

import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Splits a read into key ranges at quantiles of a sample, which works for any key type or skew. */
record PostgresRangeSplitter(PostgresQuerySource database, SourceTable table) {
  private static final Pattern PLANNED_ROWS = Pattern.compile(" rows=(\\d+) width=");
  private static final int SAMPLE_ROWS = 10_000;

  /** Kept low, since each range scans the whole table unless the rows are stored in key order. */
  private static final int RANGES_PER_READER = 2;

  List<SqlCondition> split(SqlCondition where, int chunkRows, int readers) throws SQLException {
    Optional<SourceColumn> key =
        table.uniqueKeys().stream()
            .map(fields -> fields.get(0))
            .filter(column -> column.kind().canBeWatermark() && !column.nullable())
            .findFirst();
    long rows = key.isEmpty() || readers == 1 ? 0 : estimate(where);
    long count = Math.min(rows / chunkRows, (long) RANGES_PER_READER * readers);
    if (count < 2) {
      return List.of(SqlCondition.ALWAYS);
    }
    List<SourceColumn> fields = List.of(key.orElseThrow());
    return SqlCondition.ranges(
        quantiles(fields.get(0), where, count, Math.min(100, 100.0 * SAMPLE_ROWS / rows)),
        (bound, side) -> PostgresQuerySource.compare(fields, side, List.of(bound)));
  }

  private long estimate(SqlCondition where) throws SQLException {
    String sql = "EXPLAIN SELECT FROM " + quote(table.name()) + where.where();
    String plan = database.query(sql, row -> row.getString(1), where.arguments()).get(0);
    Matcher rows = PLANNED_ROWS.matcher(plan);
    return rows.find() ? Long.parseLong(rows.group(1)) : 0;
  }

  private List<String> quantiles(SourceColumn key, SqlCondition where, long count, double percent)
      throws SQLException {
    String fractions =
        LongStream.range(1, count)
            .mapToObj(n -> Double.toString((double) n / count))
            .collect(Collectors.joining(","));
    String sql =
        """
        SELECT pg_catalog.unnest(pg_catalog.percentile_disc('{%s}'::pg_catalog.float8[]) WITHIN GROUP (ORDER BY %s)::pg_catalog.text[])
        FROM %s TABLESAMPLE SYSTEM (%s)%s"""
            .formatted(fractions, quote(key.name()), quote(table.name()), percent, where.where());
    return database.query(sql, row -> row.getString(1), where.arguments()).stream()
        .distinct()
        .toList();
  }
}
