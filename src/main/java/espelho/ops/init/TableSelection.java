package espelho.ops.init;

import espelho.config.SpellingSuggestion;
import espelho.model.Findings;
import espelho.model.TableName;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Selects the source tables that match the patterns of {@code --tables}. */
final class TableSelection {
  private TableSelection() {}

  /**
   * In a pattern, * matches any text and ? any character. Case is ignored, and a pattern without a
   * dot matches in every schema.
   */
  static List<TableName> of(List<String> patterns, List<TableName> tables, Findings findings) {
    Set<TableName> chosen = new TreeSet<>();
    for (String pattern : patterns) {
      Predicate<String> matches = regex(pattern.strip()).asMatchPredicate();
      List<TableName> found =
          tables.stream()
              .filter(
                  table -> matches.test(pattern.contains(".") ? table.toString() : table.name()))
              .toList();
      if (found.isEmpty()) {
        findings.problem(
            "No table that the source's user can see matches " + pattern + ".",
            SpellingSuggestion.closeTo(pattern, tables.stream().map(TableName::toString).toList())
                    .map(name -> "Did you mean " + name + "? ")
                    .orElse("")
                + "Give --tables a pattern such as 'dbo.*', and check that the user may read those tables.");
      }
      chosen.addAll(found);
    }
    return List.copyOf(chosen);
  }

  private static Pattern regex(String pattern) {
    return Pattern.compile(
        pattern
            .replaceAll("\\*+", "*")
            .codePoints()
            .mapToObj(c -> c == '*' ? ".*" : c == '?' ? "." : Pattern.quote(Character.toString(c)))
            .collect(Collectors.joining()),
        Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE | Pattern.DOTALL);
  }
}
