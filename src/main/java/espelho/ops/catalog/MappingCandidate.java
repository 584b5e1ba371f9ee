package espelho.ops.catalog;

import espelho.config.TableMapping;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A source table, with what {@code init} needs to know to map it.
 *
 * @param key the columns to propose as {@code primary_key}; empty if no key is usable
 * @param whyKeyless a clause that says why no key is usable; empty if one is
 * @param uncaptured for each column that a change stream lacks, the reason, which follows "it is"
 */
public record MappingCandidate(
    SourceTable table, List<String> key, String whyKeyless, Map<SourceColumn, String> uncaptured) {
  /**
   * Proposes the first of the keys whose columns are all fit and NOT NULL.
   *
   * @param keys the unique keys, in order of preference
   * @param unfit for each column that cannot be in a key, the reason, which follows "it is"
   */
  static MappingCandidate of(
      SourceTable table,
      List<List<SourceColumn>> keys,
      Map<SourceColumn, String> unfit,
      Map<SourceColumn, String> uncaptured) {
    List<String> reasons = new ArrayList<>();
    for (List<SourceColumn> key : keys) {
      List<String> names = key.stream().map(SourceColumn::name).toList();
      SourceColumn obstacle =
          key.stream()
              .filter(it -> it.nullable() || unfit.containsKey(it))
              .findFirst()
              .orElse(null);
      if (obstacle == null) {
        return new MappingCandidate(table, names, "", uncaptured);
      }
      reasons.add(
          "its key (%s) is unusable, since %s is %s"
              .formatted(
                  String.join(", ", names),
                  obstacle.name(),
                  unfit.getOrDefault(obstacle, "nullable")));
    }
    String why =
        reasons.isEmpty() ? "it has no primary key, nor a plain unique index" : reasons.get(0);
    return new MappingCandidate(table, List.of(), why, uncaptured);
  }

  public TableName name() {
    return table.name();
  }

  /** The columns that this mapping copies. A query reads those that capture lacks, too. */
  public List<SourceColumn> replicatedColumns(TableMapping mapping) {
    return table.columns().stream()
        .filter(column -> mapping.isQueried() || !uncaptured.containsKey(column))
        .filter(column -> !mapping.columns().excludes(column.name()))
        .toList();
  }
}
