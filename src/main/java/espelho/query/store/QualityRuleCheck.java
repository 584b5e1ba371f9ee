package espelho.query.store;

import espelho.config.QualitySettings;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.query.plan.QueryTable;
import java.sql.SQLException;
import java.util.List;
import java.util.regex.Pattern;
import org.postgresql.util.ServerErrorMessage;

/**
 * At start-up, has PostgreSQL parse a table's {@code dedup_order_expr} and quality rules. No row is
 * involved, so the errors are safe to quote.
 */
public record QualityRuleCheck(PostgresSession session, QueryTable table, CheckFindings findings) {
  private static final Pattern COMMENT_OR_QUOTED =
      Pattern.compile(
          "(?s)(--[^\\n]*|/\\*.*?\\*/)|\\b[eE]'(?:[^'\\\\]++|\\\\.|'')*+'|'[^']*'|\"[^\"]*\"|(\\$\\w*\\$).*?\\2");
  private static final Pattern INNERMOST_BRACKETS = Pattern.compile("[(\\[][^()\\[\\]]*[)\\]]");
  private static final Pattern POSITION =
      Pattern.compile("(?i)(^|,)\\s*\\d+\\s*(asc|desc|nulls|,|$)");

  public void run() throws SQLException {
    List<Column> visible = table.columns().visible();
    String remedy =
        "It may name these columns: " + SqlNames.join(visible, ", ", Column::name) + ".";
    String nulls =
        SqlNames.join(visible, ", ", it -> "null::" + it.quotedBaseType() + " as " + it.quoted());
    String rows = " from (select " + nulls + ") s ";
    String order = table.settings().dedupOrder();
    if (order != null) {
      String sql =
          "select pg_catalog.row_number() over (order by %s\n, true::pg_catalog.text)%slimit 0";
      attempt("dedup_order_expr", sql.formatted(order, rows), remedy);
      if (POSITION.matcher(outermost(order)).find()) {
        findings.problem(
            "dedup_order_expr of " + table.name() + " orders by a column's position.", remedy);
      }
    }
    QualitySettings rules = table.settings().quality();
    for (String expression : rules.expressions()) {
      attempt(
          "The quality expression \"" + expression + "\"",
          "select" + rows + "where not (" + expression + "\n) limit 0",
          remedy);
    }
    for (String name : rules.columns()) {
      Column column = table.columns().named(name).orElse(null);
      List<String> accepted = rules.acceptedValues().get(name);
      if (column == null) {
        findings.problem(
            "A quality rule of %s names %s, which is not among the columns that are read."
                .formatted(table.name(), name),
            remedy);
      } else if (accepted != null) {
        attempt(
            "accepted_values for " + name,
            "select %s, %s%s"
                .formatted(
                    QualityGate.isAccepted(column), QualityGate.acceptedValues(column), rows),
            "List values of type " + column.target().type().declared() + ", or use an expression.",
            accepted.toArray(String[]::new),
            accepted.toArray(String[]::new));
      }
    }
  }

  /** The SQL without comments, and with {@code x} in place of each quoted or bracketed part. */
  private static String outermost(String sql) {
    String rest =
        COMMENT_OR_QUOTED.matcher(sql).replaceAll(found -> found.group(1) == null ? "x" : " ");
    while (INNERMOST_BRACKETS.matcher(rest).find()) {
      rest = INNERMOST_BRACKETS.matcher(rest).replaceAll("x");
    }
    return rest;
  }

  private void attempt(String subject, String sql, String remedy, Object... parameters)
      throws SQLException {
    try {
      session.execute(sql, parameters);
    } catch (SQLException e) {
      if (PostgresErrors.kind(e) == EspelhoException.Kind.TRANSIENT) {
        throw e;
      }
      String why =
          PostgresErrors.field(e, ServerErrorMessage::getMessage)
              .orElse("write a question mark that is an operator as ??");
      findings.problem(
          "%s of %s is refused by PostgreSQL: %s.".formatted(subject, table.name(), why), remedy);
    }
  }
}
