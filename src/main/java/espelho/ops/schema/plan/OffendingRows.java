package espelho.ops.schema.plan;

import static java.util.Objects.requireNonNullElse;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.TargetColumn;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * Finds the rows that violate a constraint. Their keys are for standard output, never for a log.
 */
final class OffendingRows {
  private static final int MOST_LISTED = 20;

  /** Stands for the key of a table that has none. */
  private static final String ROW_ADDRESS = "ctid";

  /**
   * A query cannot say on which row it failed, and a block can return its result only in a setting.
   */
  private static final String FIND_RAISING =
      """
      #variable_conflict use_column
      declare "espelho next" record; "espelho row" %4$s;
      begin
        for "espelho next" in select ctid as address, row("espelho table".*)::%4$s as content from %1$s "espelho table" loop
          "espelho row" := "espelho next".content;
          perform %2$s from (select "espelho row".*) t;
        end loop;
        set espelho.raising_row = '';
      exception when data_exception then
        perform set_config('espelho.raising_row', concat_ws(', ', %3$s), false);
      end""";

  private OffendingRows() {}

  /** The rows for which a condition is false. */
  static DdlStep.Diagnosis failing(MappedTable table, String condition, String heading) {
    return session ->
        find(
            session,
            heading,
            key(table),
            "%s where not (%s)".formatted(table.target.only(), condition));
  }

  /** The rows that share their values in a unique index. They are named by the table's key. */
  static DdlStep.Diagnosis duplicates(MappedTable table, IndexDefinition index) {
    List<String> key = key(table);
    String rows =
        "(select %s, count(*) over (partition by %s) as \"espelho rows\" from %s where %s) t where \"espelho rows\" > 1"
            .formatted(
                SqlNames.join(key, ", ", SqlNames::quote),
                SqlNames.join(index.keyColumns(), ", ", SqlNames::quote),
                table.target.only(),
                requireNonNullElse(index.predicate(), "true"));
    return session -> find(session, "Rows that share a value", key, rows);
  }

  /** The key of the first row on which an expression raises an error. */
  static Optional<String> firstRaising(
      PostgresSession session, MappedTable table, String expression) throws SQLException {
    String key =
        SqlNames.join(
            key(table),
            ", ",
            column ->
                SqlNames.literal(column + "=")
                    + (column.equals(ROW_ADDRESS)
                        ? " || \"espelho next\".address"
                        : " || \"espelho row\"." + SqlNames.quote(column))
                    + "::text");
    session.execute(
        SqlNames.doBlock(
            FIND_RAISING.formatted(table.target.only(), expression, key, table.quoted())));
    return Optional.of(session.queryOne("show espelho.raising_row", row -> row.getString(1)))
        .filter(found -> !found.isEmpty());
  }

  /** Counts the rows of a FROM clause, and gives these columns of the first few. */
  static Optional<String> find(
      PostgresSession session, String heading, List<String> columns, String from)
      throws SQLException {
    String list = SqlNames.join(columns, ", ", SqlNames::quote);
    List<Map.Entry<Long, String>> rows =
        session.query(
            "select count(*) over (), %s from %s order by %s limit %d"
                .formatted(list, from, list, MOST_LISTED),
            row -> Map.entry(row.getLong(1), format(row, columns)));
    if (rows.isEmpty()) {
      return Optional.empty();
    }
    long total = rows.get(0).getKey();
    return Optional.of(
        String.format(
                Locale.ROOT,
                "%s: %,d%s",
                heading,
                total,
                total > rows.size() ? ", of which the first are" : "")
            + SqlNames.join(rows, "", row -> "\n    " + row.getValue()));
  }

  private static String format(ResultSet row, List<String> columns) throws SQLException {
    List<String> parts = new ArrayList<>();
    for (String column : columns) {
      parts.add(column + "=" + row.getString(parts.size() + 2));
    }
    return String.join(", ", parts);
  }

  private static List<String> key(MappedTable table) {
    return table.binding.key().isEmpty()
        ? List.of(ROW_ADDRESS)
        : table.binding.key().stream().map(TargetColumn::name).toList();
  }
}
