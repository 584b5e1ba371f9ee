package espelho.ops.cutover;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.Findings;
import espelho.model.SourceCounter;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Warns where a source's identity or sequence has no sequence in the target, or has several. */
final class SequenceCoverage {
  private record Field(TableName table, String name) {}

  private final Map<Field, TableName> sequences = new HashMap<>();

  /**
   * Records that the target's {@code sequence} numbers the column which this source field fills.
   */
  void add(TableName source, String field, TableName sequence) {
    sequences.put(new Field(source, field), sequence);
  }

  void check(
      List<TableBinding> tables,
      Map<TableName, Map<String, SourceCounter>> counters,
      Findings findings) {
    Map<TableName, Set<TableName>> targetsBySourceSequence = new TreeMap<>();
    for (TableBinding table : tables) {
      counters
          .getOrDefault(table.source(), Map.of())
          .forEach(
              (field, counter) -> {
                TableName targetSequence = sequences.get(new Field(table.source(), field));
                if (targetSequence == null && needsNumbers(table, field)) {
                  findings.warning(
                      "The source numbers %s of %s, and no sequence numbers its column in %s."
                          .formatted(field, table.source(), table.target()),
                      "If the application relies on that, give the column an identity or a sequence as its default, and run cutover again.");
                } else if (targetSequence != null && counter.sequence() != null) {
                  targetsBySourceSequence
                      .computeIfAbsent(counter.sequence(), none -> new TreeSet<>())
                      .add(targetSequence);
                }
              });
    }
    targetsBySourceSequence.forEach(
        (shared, several) -> {
          if (several.size() > 1) {
            findings.warning(
                "The source's sequence %s is several in the target (%s), which will give out the same numbers."
                    .formatted(
                        shared, SqlNames.join(List.copyOf(several), ", ", TableName::toString)),
                "If the numbers must not repeat across those columns, make them draw from one sequence, and run cutover again.");
          }
        });
  }

  /** A table in mode {@code history} needs none, since no application inserts into it. */
  private static boolean needsNumbers(TableBinding table, String field) {
    return table.mode() != TableMode.HISTORY
        && !table.rules().excludes(field)
        && table.rules().candidates(field, table.columns()).stream()
            .anyMatch(column -> !column.generated());
  }
}
