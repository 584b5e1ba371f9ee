package espelho.query.source;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Splits a read into key ranges at quantiles of a sample, which works for any key type or skew. */
final class PostgresRangeSplitter {
  private static final Pattern PLANNED_ROWS = Pattern.compile(" rows=(\\d+) width=");
  private static final int SAMPLE_ROWS = 10_000;

  /** Kept low, since each range scans the whole table unless the rows are stored in key order. */
  private static final int RANGES_PER_READER = 2;

  private final PostgresQuerySource database;
  private final SourceTable table;

  PostgresRangeSplitter(PostgresQuerySource database, SourceTable table) {
    this.database = database;
    this.table = table;
  }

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
    List<SqlCondition> ranges = new ArrayList<>();
    SqlCondition from = SqlCondition.ALWAYS;
    for (String bound :
        quantiles(fields.get(0), where, count, Math.min(100, 100.0 * SAMPLE_ROWS / rows))) {
      ranges.add(
          from.and(
              PostgresQuerySource.compare(fields, QuerySource.Comparison.BELOW, List.of(bound))));
      from =
          PostgresQuerySource.compare(fields, QuerySource.Comparison.AT_OR_ABOVE, List.of(bound));
    }
    ranges.add(from);
    return ranges;
  }

  private long estimate(SqlCondition where) throws SQLException {
    Matcher rows =
        PLANNED_ROWS.matcher(
            database
                .query(
                    "EXPLAIN SELECT FROM " + SqlNames.quote(table.name()) + where.where(),
                    row -> row.getString(1),
                    where.arguments())
                .get(0));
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
            .formatted(
                fractions,
                SqlNames.quote(key.name()),
                SqlNames.quote(table.name()),
                percent,
                where.where());
    return database.query(sql, row -> row.getString(1), where.arguments()).stream()
        .distinct()
        .toList();
  }
}
