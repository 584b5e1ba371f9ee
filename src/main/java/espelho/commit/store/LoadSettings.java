package espelho.commit.store;

import espelho.model.ColumnNameRules;
import espelho.model.ColumnType;
import espelho.model.TargetColumn;
import java.io.Serializable;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The settings that give a table's loaded rows their meaning.
 *
 * @param keyFields {@code primary_key}, in lower case and sorted
 * @param keyColumns the target's columns for those fields, sorted
 */
public record LoadSettings(
    List<String> keyFields, List<String> keyColumns, ZoneId zone, ColumnNameRules rules)
    implements Serializable {
  public LoadSettings {
    keyFields = keyFields.stream().map(field -> field.toLowerCase(Locale.ROOT)).sorted().toList();
    keyColumns = keyColumns.stream().sorted().toList();
    // Whether columns are added says nothing of the rows, and is not stored.
    rules = new ColumnNameRules(rules.snakeCase(), rules.renames(), rules.excluded());
  }

  /** A key column that was only renamed in the target is still the same key. */
  public boolean hasAnotherKeyThan(LoadSettings before, List<TargetColumn> columns) {
    return !keyFields.equals(before.keyFields)
        || (!keyColumns.equals(before.keyColumns)
            && columns.stream().map(TargetColumn::name).toList().containsAll(before.keyColumns));
  }

  /** The columns whose values may mean something else than they did under the earlier zone. */
  public List<String> shiftedSince(LoadSettings before, List<TargetColumn> columns) {
    if (zone.getRules().equals(before.zone.getRules())) {
      return List.of();
    }
    Set<TargetColumn> excluded =
        rules.excluded().stream()
            .flatMap(field -> rules.candidates(field, columns).stream())
            .collect(Collectors.toSet());
    return columns.stream()
        .filter(
            column -> !column.generated() && !excluded.contains(column) && hasZone(column.type()))
        .map(TargetColumn::name)
        .toList();
  }

  /**
   * The columns that get a field under these settings, and not under the other ones. A topic has no
   * list of fields, so this goes by the fields that either of them names.
   */
  Set<String> columnsFilledUnlike(LoadSettings other, List<TargetColumn> columns) {
    return Stream.of(rules, other.rules)
        .flatMap(each -> Stream.concat(each.excluded().stream(), each.renames().keySet().stream()))
        .flatMap(
            field ->
                targets(field, columns).stream()
                    .filter(column -> !other.targets(field, columns).contains(column)))
        .filter(column -> !column.generated())
        .map(TargetColumn::name)
        .collect(Collectors.toCollection(TreeSet::new));
  }

  private List<TargetColumn> targets(String field, List<TargetColumn> columns) {
    return rules.excludes(field) ? List.of() : rules.candidates(field, columns);
  }

  private static boolean hasZone(ColumnType type) {
    ColumnType element = type.element();
    return element != null ? hasZone(element) : type.name().matches("timestamptz|timetz");
  }
}
