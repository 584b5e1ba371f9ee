package espelho.model;

import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A table mapping, resolved against the target's catalog.
 *
 * @param source named as in the pipeline file
 * @param target named as in the catalog
 * @param columns the target's columns by ordinal, without those that the mode fills
 * @param key the key's columns, in the order of the unique index; none for a table without a key
 * @param usesDeadLetters the source turns a row that it cannot encode into a dead letter, instead
 *     of failing
 * @param otherTargets the pipeline's tables that another writer fills, as when one streams and one
 *     refreshes. They may reference this table
 */
public record TableBinding(
    TableName source,
    TableName target,
    List<TargetColumn> columns,
    List<TargetColumn> key,
    ColumnNameRules rules,
    TableMode mode,
    boolean usesDeadLetters,
    TableShaping shaping,
    Set<TableName> otherTargets)
    implements Serializable {

  public TableBinding {
    columns = List.copyOf(columns);
    key = List.copyOf(key);
  }

  /** A table whose writer fills all of the pipeline's tables. */
  public TableBinding(
      TableName source,
      TableName target,
      List<TargetColumn> columns,
      List<TargetColumn> key,
      ColumnNameRules rules,
      TableMode mode,
      boolean usesDeadLetters,
      TableShaping shaping) {
    this(source, target, columns, key, rules, mode, usesDeadLetters, shaping, Set.of());
  }

  /** A table in {@link TableMode#UPSERT} mode, without dead letters or shaping. */
  public TableBinding(
      TableName source,
      TableName target,
      List<TargetColumn> columns,
      List<TargetColumn> key,
      ColumnNameRules rules) {
    this(source, target, columns, key, rules, TableMode.UPSERT, false, TableShaping.NONE);
  }

  /** The binding whose key also has these columns. */
  public TableBinding withLongerKey(List<TargetColumn> more) {
    return new TableBinding(
        source,
        target,
        columns,
        Stream.concat(key.stream(), more.stream()).toList(),
        rules,
        mode,
        usesDeadLetters,
        shaping,
        otherTargets);
  }

  public TableBinding withShaping(TableShaping other) {
    return new TableBinding(
        source, target, columns, key, rules, mode, usesDeadLetters, other, otherTargets);
  }

  /** Those of one writer's tables, which all have the same. */
  public static Set<TableName> otherTargetsOf(List<TableBinding> tables) {
    return tables.isEmpty() ? Set.of() : tables.get(0).otherTargets;
  }

  public TableBinding withOtherTargets(Set<TableName> others) {
    return new TableBinding(
        source, target, columns, key, rules, mode, usesDeadLetters, shaping, others);
  }

  public TableBinding withDeadLetters() {
    return new TableBinding(source, target, columns, key, rules, mode, true, shaping, otherTargets);
  }

  /** The binding with the catalog's current columns; unchanged if a key column is gone. */
  public TableBinding withColumns(List<TargetColumn> all) {
    List<TargetColumn> now =
        all.stream()
            .filter(column -> !mode.owns(column.name()))
            .map(column -> named(column.name(), columns).map(column::afterAlterFrom).orElse(column))
            .toList();
    List<TargetColumn> keyNow =
        key.stream().flatMap(column -> named(column.name(), now).stream()).toList();
    return keyNow.size() == key.size()
        ? new TableBinding(
            source, target, now, keyNow, rules, mode, usesDeadLetters, shaping, otherTargets)
        : this;
  }

  /** Like {@link #withColumns}, but a renamed column keeps receiving the same source field. */
  public TableBinding withAlteredColumns(List<TargetColumn> all) {
    return all.equals(columns)
        ? this
        : withColumns(all.stream().map(column -> underKnownName(column, all)).toList());
  }

  private TargetColumn underKnownName(TargetColumn column, List<TargetColumn> all) {
    return columns.stream()
        .filter(known -> known.ordinal() == column.ordinal())
        .filter(
            known -> named(known.name(), all).isEmpty() && named(column.name(), columns).isEmpty())
        .findFirst()
        .map(known -> column.with(known.name(), column.type()))
        .orElse(column);
  }

  private static Optional<TargetColumn> named(String name, List<TargetColumn> among) {
    return among.stream().filter(column -> column.name().equals(name)).findFirst();
  }

  /** Whether the job backfills a new column. A history table records events, and that is none. */
  public boolean backfillsColumns() {
    return rules.addsColumns() && mode != TableMode.HISTORY;
  }

  /** Whether a source field would be written to one of the columns that the mode fills. */
  public boolean collidesWithMode(String field) {
    return !rules.excludes(field)
        && rules.candidates(field, columns).isEmpty()
        && !rules.candidates(field, mode.ownColumns()).isEmpty();
  }
}
