package espelho.query.source;

import espelho.config.SpellingSuggestion;
import espelho.model.CheckFindings;
import espelho.model.SourceTable;
import espelho.model.TableName;
import java.util.List;

/** Reports a mapped table that is missing or ambiguous at the source, suggesting a similar name. */
final class MissingTableError {
  private MissingTableError() {}

  static void report(TableName written, List<TableName> visible, CheckFindings findings) {
    if (SourceTable.matching(written, visible, name -> name).size() > 1) {
      findings.problem(
          "Several tables at the source could be " + written + ".",
          "Write the one you mean in double quotes.");
      return;
    }
    findings.problem(
        "The source has no table or view " + written + " that its user may see.",
        SpellingSuggestion.closeTo(
                    written.toString(), visible.stream().map(TableName::toString).toList())
                .map(name -> "Did you mean " + name + "? ")
                .orElse("")
            + "Correct source_schema and source_table, or grant SELECT on it.");
  }
}
