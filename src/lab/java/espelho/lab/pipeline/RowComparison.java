package espelho.lab.pipeline;

import espelho.lab.postgres.TestDatabase;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/**
 * Compares expected rows with a PostgreSQL table, value by value, using none of the job's code.
 *
 * <p>Column names match on their letters and digits, so {@code OrderId} matches {@code order_id}.
 * An unmatched source column is an error; columns that only the target has are ignored.
 *
 * @param missing the source's rows that the target lacks, or holds with another value
 * @param extra the target's rows that the source lacks, or holds with another value
 */
public record RowComparison(
    String table, int sourceRows, List<String> missing, List<String> extra) {
  private static final int ROWS_SHOWN = 3;

  /** The rows are plain Java values, as the stand-in gives them; {@code table} is used unquoted. */
  public static RowComparison of(
      List<? extends Map<String, ?>> source, TestDatabase target, String table) {
    List<String> fields = source.isEmpty() ? List.of() : List.copyOf(source.get(0).keySet());
    Map<List<String>, Integer> surplus = new LinkedHashMap<>();
    for (Map<String, ?> row : source) {
      surplus.merge(fields.stream().map(field -> text(row.get(field))).toList(), 1, Integer::sum);
    }
    try (Connection connection = target.connect();
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("select * from " + table)) {
      List<Integer> columns = matchColumns(fields, rows.getMetaData(), table);
      List<String> types = new ArrayList<>();
      for (int column : columns) {
        types.add(rows.getMetaData().getColumnTypeName(column));
      }
      while (rows.next()) {
        List<String> row = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
          row.add(text(read(rows, columns.get(i), types.get(i))));
        }
        surplus.merge(row, -1, Integer::sum);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
    return new RowComparison(
        table, source.size(), surplusRows(surplus, 1), surplusRows(surplus, -1));
  }

  /** A row with a wrong value is both missing and extra, and counts once. */
  public int differingRows() {
    return Math.max(missing.size(), extra.size());
  }

  public boolean isEqual() {
    return differingRows() == 0;
  }

  @Override
  public String toString() {
    return isEqual()
        ? table + " is equal"
        : "%s differs in %d of %d rows; only in the source: %s; only in the target: %s"
            .formatted(
                table,
                differingRows(),
                sourceRows,
                missing.stream().limit(ROWS_SHOWN).toList(),
                extra.stream().limit(ROWS_SHOWN).toList());
  }

  private static List<Integer> matchColumns(
      List<String> fields, ResultSetMetaData target, String table) throws SQLException {
    Map<String, Integer> columns = new LinkedHashMap<>();
    for (int column = 1; column <= target.getColumnCount(); column++) {
      columns.put(normalizedName(target.getColumnName(column)), column);
    }
    if (fields.isEmpty()) {
      return List.copyOf(columns.values());
    }
    return fields.stream()
        .map(
            field ->
                Objects.requireNonNull(
                    columns.get(normalizedName(field)),
                    () -> table + " has no column for " + field))
        .toList();
  }

  private static String normalizedName(String name) {
    return name.replaceAll("[^\\p{L}\\p{N}]", "").toLowerCase(Locale.ROOT);
  }

  private static Object read(ResultSet row, int column, String type) throws SQLException {
    return switch (type) {
      case "date" -> row.getObject(column, LocalDate.class);
      case "time" -> row.getObject(column, LocalTime.class);
      case "timestamp" -> row.getObject(column, LocalDateTime.class);
      case "timestamptz" -> row.getObject(column, OffsetDateTime.class);
      case "bytea", "bool", "numeric", "float4", "float8" -> row.getObject(column);
      default -> row.getString(column);
    };
  }

  /** Normalizes a value: PostgreSQL keeps only microseconds, no offset, and its own scale. */
  private static String text(Object value) {
    if (value instanceof BigDecimal number) {
      return number.stripTrailingZeros().toPlainString();
    } else if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof LocalTime time) {
      return time.truncatedTo(ChronoUnit.MICROS).toString();
    } else if (value instanceof LocalDateTime time) {
      return time.truncatedTo(ChronoUnit.MICROS).toString();
    } else if (value instanceof OffsetDateTime time) {
      return time.truncatedTo(ChronoUnit.MICROS).toInstant().toString();
    }
    return value == null ? null : value.toString();
  }

  private static List<String> surplusRows(Map<List<String>, Integer> surplus, int sign) {
    List<String> rows = new ArrayList<>();
    surplus.forEach(
        (row, count) -> {
          for (int i = 0; i < count * sign; i++) {
            rows.add(row.toString());
          }
        });
    return rows;
  }
}
