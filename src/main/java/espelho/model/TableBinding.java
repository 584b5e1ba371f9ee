package espelho.model;

import espelho.deadletter.DeadLetter;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;

/**
 * A mapped table, checked against the target's catalogue.
 *
 * @param source spelled as in the pipeline file
 * @param target spelled as in the catalogue
 * @param columns all of the target's columns but the mode's own, by ordinal
 * @param key the key's columns, in the order of the unique index
 * @param keepsRefusedRows a source makes a {@link DeadLetter} of a row that does not fit, and goes
 *     on
 */
public record TableBinding(
    TableName source,
    TableName target,
    List<TargetColumn> columns,
    List<TargetColumn> key,
    ColumnNameRules rules,
    TableMode mode,
    boolean keepsRefusedRows)
    implements Serializable {

  public TableBinding {
    columns = List.copyOf(columns);
    key = List.copyOf(key);
  }

  /** A table that keeps each key's current row. */
  public TableBinding(
      TableName source,
      TableName target,
      List<TargetColumn> columns,
      List<TargetColumn> key,
      ColumnNameRules rules) {
    this(source, target, columns, key, rules, TableMode.UPSERT, false);
  }

  public TableBinding keepingRefusedRows() {
    return new TableBinding(source, target, columns, key, rules, mode, true);
  }

  /**
   * The same table with the columns that the catalogue now lists, unless one of its key is gone.
   */
  public TableBinding withColumns(List<TargetColumn> all) {
    List<TargetColumn> now =
        all.stream()
            .filter(column -> !mode.owns(column.name()))
            .map(column -> named(column.name(), columns).map(column::succeeding).orElse(column))
            .toList();
    List<TargetColumn> keyNow =
        key.stream().flatMap(column -> named(column.name(), now).stream()).toList();
    return keyNow.size() == key.size()
        ? new TableBinding(source, target, now, keyNow, rules, mode, keepsRefusedRows)
        : this;
  }

  /** As {@link #withColumns}, but a renamed column goes on taking the field that it took. */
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

  /** Whether a source field would be written to one of the columns that the mode fills. */
  public boolean collidesWithMode(String field) {
    return !rules.excludes(field)
        && rules.candidates(field, columns).isEmpty()
        && !rules.candidates(field, mode.ownColumns()).isEmpty();
  }
}
