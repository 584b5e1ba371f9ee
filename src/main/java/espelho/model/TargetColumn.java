package espelho.model;

import java.io.Serializable;

/**
 * A column as PostgreSQL's catalog describes it.
 *
 * @param ordinal its {@code attnum}
 * @param hasDefault an insert may omit it: it has a default or is an identity column
 * @param generated it is computed by PostgreSQL, and never written
 */
public record TargetColumn(
    int ordinal,
    String name,
    ColumnType type,
    boolean notNull,
    boolean hasDefault,
    boolean generated)
    implements Serializable {

  TargetColumn with(String otherName, ColumnType otherType) {
    return new TargetColumn(ordinal, otherName, otherType, notNull, hasDefault, generated);
  }

  /** The column to encode for, after it was altered from {@code earlier} under a running job. */
  TargetColumn afterAlterFrom(TargetColumn earlier) {
    return with(name, type.afterAlterFrom(earlier.type));
  }

  public RowShape.Field field() {
    return new RowShape.Field(ordinal, name, type.wireType());
  }
}
