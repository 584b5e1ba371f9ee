package espelho.ops.catalog;

import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;

/**
 * A source table, with what {@code init} needs to know to map it.
 *
 * @param key the columns to propose as {@code primary_key}; empty if no key is usable
 * @param unreadable for each column that the job cannot read, the reason, which follows "it is"
 */
public record MappingCandidate(
    SourceTable table, List<String> key, Map<SourceColumn, String> unreadable) {
  /** Proposes the first of the keys whose columns are all readable and NOT NULL. */
  static MappingCandidate of(
      SourceTable table, List<List<SourceColumn>> keys, Map<SourceColumn, String> unreadable) {
    List<SourceColumn> key =
        keys.stream()
            .filter(columns -> !columns.isEmpty())
            .filter(
                columns ->
                    columns.stream().noneMatch(it -> it.nullable() || unreadable.containsKey(it)))
            .findFirst()
            .orElse(List.of());
    return new MappingCandidate(table, key.stream().map(SourceColumn::name).toList(), unreadable);
  }

  public TableName name() {
    return table.name();
  }
}
