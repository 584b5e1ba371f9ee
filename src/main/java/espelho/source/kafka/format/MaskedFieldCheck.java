package espelho.source.kafka.format;

import espelho.config.SpellingSuggestion;
import espelho.model.CheckFindings;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Checks a table's masks against the target's columns, since a topic lists no fields. A mask covers
 * every field that reaches its column, so one that has a column cannot miss by its spelling.
 */
final class MaskedFieldCheck {
  private MaskedFieldCheck() {}

  static void check(TableBinding table, CheckFindings findings) {
    Map<TargetColumn, String> maskedBy = new HashMap<>();
    for (String field : table.shaping().masks().keySet()) {
      if (table.rules().excludes(field)) {
        continue;
      }
      List<TargetColumn> columns = table.rules().candidates(field, table.columns());
      if (columns.isEmpty()) {
        List<String> names = table.columns().stream().map(TargetColumn::name).toList();
        findings.problem(
            "The masked field %s of %s has no column in %s."
                .formatted(field, table.source(), table.target()),
            SpellingSuggestion.closeTo(field, names).map("Did you mean %s? "::formatted).orElse("")
                + "Correct it under masks, or list it under exclude_columns if it is not to be copied.");
      }
      for (TargetColumn column : columns) {
        String other = maskedBy.put(column, field);
        if (other != null && !table.shaping().maskOf(other).equals(table.shaping().maskOf(field))) {
          findings.problem(
              "The fields %s and %s of %s have different masks, and the same column in %s."
                  .formatted(other, field, table.source(), table.target()),
              "Keep one: it covers every field that is written to that column.");
        }
      }
    }
  }
}
