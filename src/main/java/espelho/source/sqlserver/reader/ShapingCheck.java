package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.RowFilter;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import espelho.model.TableName;
import java.util.HashMap;
import java.util.Map;

/**
 * Checks that a table's filter and masks still mean what they meant at its load, and that its
 * change rows can be filtered. Both name their columns, so a rename or an ALTER can change their
 * effect without any change row.
 */
public record ShapingCheck(CapturedTable captured, SourceIdentity baseline) {
  private static final String OTHER_COLUMNS =
      "Filter on other columns, or give the table read: query.";

  /** What {@link SourceIdentity} stores about the columns that the filter and the masks name. */
  static Map<String, String> facts(CapturedTable captured) {
    Map<String, String> facts = new HashMap<>();
    captured.filter().columns().forEach(column -> facts.put(filterFact(column), meaning(column)));
    for (SourceColumn column : captured.table().columns()) {
      if (captured.isMasked(column)) {
        facts.put(maskFact(column), column.name());
      }
      if (isHashedKey(captured, column)) {
        facts.put(keyFact(column), form(column));
      }
    }
    return facts;
  }

  void require() {
    CheckFindings findings = new CheckFindings();
    report(findings);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
  }

  public boolean passes() {
    CheckFindings findings = new CheckFindings();
    report(findings);
    return !findings.hasProblems();
  }

  public void report(CheckFindings findings) {
    RowFilter filter = captured.filter();
    filter.refusal().ifPresent(refusal -> findings.problem(refusal.what(), refusal.remedy()));
    filter.columns().forEach(column -> checkFiltered(column, findings));
    captured.table().columns().forEach(column -> checkMasked(column, findings));
  }

  private void checkFiltered(SourceColumn column, CheckFindings findings) {
    String uses = "The filter of " + table() + " uses column " + column.name() + ", which ";
    if (column.computed()) {
      findings.problem(
          uses + "is computed, and SQL Server captures only NULL for it.",
          "Write its expression in the filter instead.");
    } else if (ImageDigester.OldNull.isOmittedByDesign(column)) {
      findings.problem(
          uses
              + "is %s. A change's before image lacks such values."
                  .formatted(SqlServerTypes.declared(column)),
          OTHER_COLUMNS);
    } else if (hasChanged(filterFact(column), meaning(column))) {
      findings.problem(
          uses + "was altered or replaced after the load, so other rows may match it now.",
          RetentionCheck.RELOAD_TABLE);
    } else if (!captured.instance().captures(column)) {
      findings.problem(
          uses + "is not in capture instance " + captured.instance().name() + ".",
          "Run, as db_owner: "
              + captured.secondInstanceSql()
              + (baseline.knows(table()) ? " Then: " + RetentionCheck.RELOAD_TABLE : ""));
    }
  }

  private void checkMasked(SourceColumn column, CheckFindings findings) {
    if (isHashedKey(captured, column) && hasChanged(keyFact(column), form(column))) {
      findings.problem(
          "%s is a hashed key, and became %s after the load. Its values may have other hashes now, which match no row of the target."
              .formatted(captured.describe(column.name()), SqlServerTypes.declared(column)),
          RetentionCheck.RELOAD_TABLE);
    } else if (!captured.isMasked(column) && !captured.binding().rules().excludes(column.name())) {
      baseline
          .shapingFact(table(), maskFact(column))
          .filter(oldName -> !oldName.equalsIgnoreCase(column.name()))
          .ifPresent(
              oldName ->
                  findings.problem(
                      "%s is masked, and was renamed to %s, under which it would be copied in clear."
                          .formatted(captured.describe(oldName), column.name()),
                      "Rename it back; or use the new name under masks, and change the table's load_suffix."));
    }
  }

  private boolean hasChanged(String fact, String now) {
    return baseline.shapingFact(table(), fact).filter(loaded -> !loaded.equals(now)).isPresent();
  }

  private static boolean isHashedKey(CapturedTable captured, SourceColumn column) {
    return captured.isMasked(column) && captured.isKey(column.name());
  }

  private static String keyFact(SourceColumn column) {
    return "key " + column.id();
  }

  private TableName table() {
    return captured.binding().source();
  }

  private static String filterFact(SourceColumn column) {
    return "filter " + column.name();
  }

  private static String maskFact(SourceColumn column) {
    return "mask " + column.id();
  }

  /** All that a filter's result depends on. It is stored. */
  private static String meaning(SourceColumn column) {
    return column.id() + " " + form(column) + SqlServerTypes.collateClause(column);
  }

  /** The type, in words that stay the same when it is widened, which changes no value. */
  private static String form(SourceColumn column) {
    if (column.kind() == SourceTypeCategory.INTEGER) {
      return "integer";
    } else if (column.kind() == SourceTypeCategory.DECIMAL) {
      return "scale " + column.scale();
    }
    return column.type().matches("n?var(char|binary)")
        ? column.type()
        : SqlServerTypes.declared(column);
  }
}
