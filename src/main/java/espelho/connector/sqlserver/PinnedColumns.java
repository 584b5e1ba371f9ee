package espelho.connector.sqlserver;

import espelho.connector.sqlserver.FilterParser.Term;
import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Finds the columns that a filter holds to one value. A unique index on them and on {@code
 * primary_key} keeps that key unique among the rows that match. Only the plainest form counts.
 */
final class PinnedColumns {
  private PinnedColumns() {}

  static List<SourceColumn> of(List<Term> condition) {
    List<List<Term>> conjuncts = new ArrayList<>();
    int depth = 0;
    int start = 0;
    boolean inBetween = false;
    for (int i = 0; i < condition.size(); i++) {
      String word = condition.get(i).sql().toUpperCase(Locale.ROOT);
      depth += word.matches("\\(|CASE") ? 1 : word.matches("\\)|END") ? -1 : 0;
      if (depth < 0 || (depth == 0 && word.equals("OR"))) {
        return List.of();
      } else if (depth == 0 && word.equals("AND") && !inBetween) {
        conjuncts.add(condition.subList(start, i));
        start = i + 1;
      } else if (depth == 0 && word.matches("BETWEEN|AND")) {
        inBetween = !inBetween;
      }
    }
    conjuncts.add(condition.subList(start, condition.size()));
    return conjuncts.stream().flatMap(PinnedColumns::ofConjunct).toList();
  }

  private static Stream<SourceColumn> ofConjunct(List<Term> terms) {
    if (terms.size() > 2
        && terms.get(0).sql().equals("(")
        && terms.get(terms.size() - 1).sql().equals(")")) {
      return of(terms.subList(1, terms.size() - 1)).stream();
    }
    List<Term> bare = terms.stream().filter(term -> !term.sql().matches("[()]")).toList();
    return bare.size() == 3 && bare.get(1).sql().matches("(?i)=|IN")
        ? Stream.concat(equalTo(bare.get(0), bare.get(2)), equalTo(bare.get(2), bare.get(0)))
        : Stream.empty();
  }

  /** Text that is compared with a number is converted, so 7 would match both '7' and '07'. */
  private static Stream<SourceColumn> equalTo(Term name, Term constant) {
    return Stream.ofNullable(name.column())
        .filter(column -> constant.column() == null)
        .filter(column -> column.kind() != SourceTypeCategory.TEXT || constant.sql().endsWith("'"));
  }
}
