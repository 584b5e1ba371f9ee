package espelho.query.store;

import static espelho.query.store.RunStagingTable.REASON;

import espelho.config.QualitySettings;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.query.plan.QueryTable;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Applies a table's quality rules to its staged rows. */
final class QualityGate {

  /** A rule on single rows. A row {@code s} breaks it if the condition holds. */
  private record RowRule(String name, String brokenWhere, Object... parameters) {}

  private final RunStagingTable staging;
  private final QueryTable table;
  private final QualitySettings rules;

  QualityGate(RunStagingTable staging) {
    this.staging = staging;
    table = staging.table;
    rules = table.settings().quality();
  }

  /**
   * Depending on {@code on_fail}, throws, adds warnings, or flags rows for quarantine.
   *
   * @return the number of rows flagged
   */
  long apply(long rows, List<String> warnings) throws SQLException {
    List<String> broken = new ArrayList<>();
    long quarantined = 0;
    if (rules.onFail() == QualitySettings.OnFail.QUARANTINE) {
      quarantined = flagRows();
    } else {
      for (RowRule rule : rowRules()) {
        long breaking = staging.count(rule.brokenWhere(), rule.parameters());
        if (breaking > 0) {
          broken.add(format("%s is broken by %,d of %,d rows", rule.name(), breaking, rows));
        }
      }
    }
    checkTotals(rows - quarantined, broken);
    if (!broken.isEmpty() && rules.onFail() != QualitySettings.OnFail.WARN) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "The rows failed their quality rules: "
              + String.join("; ", broken)
              + ". Correct the source or the rules"
              + (rules.onFail() == QualitySettings.OnFail.FAIL
                  ? ", or set on_fail to warn or quarantine."
                  : "."));
    }
    broken.forEach(rule -> warnings.add("The quality rule " + rule + "."));
    return quarantined;
  }

  /** Sets the quarantine reason of each row that breaks a rule, and counts those rows. */
  long flagRows() throws SQLException {
    long marked = 0;
    for (RowRule rule : rowRules()) {
      String sql =
          "update %1$s s set %2$s = pg_catalog.concat_ws('; ', %2$s, ?::pg_catalog.text) where %3$s"
              .formatted(staging.quotedName(), REASON, rule.brokenWhere());
      Stream<Object> parameters =
          Stream.concat(Stream.of(rule.name()), Stream.of(rule.parameters()));
      marked += staging.session().execute(sql, parameters.toArray());
    }
    return marked == 0 ? 0 : staging.count(REASON + " is not null");
  }

  /** No single row breaks min_rows or max_null_ratio, so quarantine cannot help. */
  private void checkTotals(long passed, List<String> broken) throws SQLException {
    if (passed < rules.minRows()) {
      broken.add(format("min_rows is %,d, and there are %,d", rules.minRows(), passed));
    }
    for (Map.Entry<String, BigDecimal> limit : rules.maxNullRatio().entrySet()) {
      long nulls = staging.count(REASON + " is null and " + anyNull(List.of(limit.getKey())));
      BigDecimal allowed = limit.getValue().multiply(BigDecimal.valueOf(passed));
      if (BigDecimal.valueOf(nulls).compareTo(allowed) > 0) {
        String rule = "max_null_ratio of %s is %s, and %,d of %,d rows are null";
        broken.add(format(rule, limit.getKey(), limit.getValue(), nulls, passed));
      }
    }
  }

  private List<RowRule> rowRules() {
    List<RowRule> all = new ArrayList<>();
    for (String name : rules.notNull()) {
      all.add(new RowRule("not_null(" + name + ")", anyNull(List.of(name))));
    }
    for (Map.Entry<String, List<String>> accepted : rules.acceptedValues().entrySet()) {
      String name = accepted.getKey();
      Object values = accepted.getValue().toArray(String[]::new);
      all.add(
          new RowRule(
              "accepted_values(" + name + ")", "not (" + isAccepted(column(name)) + ")", values));
    }
    if (!rules.uniqueKey().isEmpty()) {
      // As in a unique index, rows with a NULL do not collide.
      all.add(
          new RowRule(
              "unique_key(" + String.join(", ", rules.uniqueKey()) + ")",
              "ctid in (select pg_catalog.unnest(pg_catalog.array_agg(ctid)) from %1$s where not %3$s group by %2$s having pg_catalog.count(*) > 1)"
                  .formatted(
                      staging.quotedName(),
                      SqlNames.join(rules.uniqueKey(), ", ", this::quoted),
                      anyNull(rules.uniqueKey()))));
    }
    rules
        .expressions()
        .forEach(sql -> all.add(new RowRule("expression(" + sql + ")", "not (" + sql + "\n)")));
    return all;
  }

  /** SQL that casts a text array parameter to an array of the column's type. */
  static String acceptedValues(Column column) {
    return "?::pg_catalog.text[]::" + column.quotedBaseType() + "[]";
  }

  /** A condition: the row {@code s} has one of the {@link #acceptedValues}. */
  static String isAccepted(Column column) {
    return column.equalTo("s." + column.quoted(), "any (" + acceptedValues(column) + ")");
  }

  private static String format(String message, Object... values) {
    return String.format(Locale.ROOT, message, values);
  }

  /** IS NULL would also look at the fields of a composite. */
  private String anyNull(List<String> names) {
    return "pg_catalog.num_nulls(" + SqlNames.join(names, ", ", this::quoted) + ") > 0";
  }

  private String quoted(String name) {
    return column(name).quoted();
  }

  private Column column(String name) {
    return table.columns().named(name).orElseThrow();
  }
}
