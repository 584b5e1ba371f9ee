package espelho.model;

import java.io.Serializable;
import java.util.List;

/** Which target columns a row carries, in the table's order, and how each one is encoded. */
public record RowShape(List<Field> fields) implements Serializable {

  /**
   * A target column.
   *
   * @param ordinal its {@code attnum}
   * @param inSourceKey it is in the source's own key and not in {@code primary_key}, so a row with
   *     another value here is another row
   */
  public record Field(int ordinal, String name, WireType type, boolean inSourceKey)
      implements Serializable {
    public Field(int ordinal, String name, WireType type) {
      this(ordinal, name, type, false);
    }
  }

  public RowShape {
    fields = List.copyOf(fields);
  }

  /** The same fields, of which just these columns are {@link Field#inSourceKey}. */
  public RowShape withSourceKey(List<TargetColumn> columns) {
    List<String> names = columns.stream().map(TargetColumn::name).toList();
    return new RowShape(
        fields.stream()
            .map(
                field ->
                    new Field(field.ordinal, field.name, field.type, names.contains(field.name)))
            .toList());
  }

  public boolean hasSourceKey() {
    return fields.stream().anyMatch(Field::inSourceKey);
  }

  public int size() {
    return fields.size();
  }
}
