package espelho.model;

import java.util.List;
import java.util.Locale;

/** What a target table keeps of a change stream. */
public enum TableMode {
  /** Each key's current row. */
  UPSERT,
  /** Each key's last row, and whether the source still has it. */
  SOFT_DELETE,
  /** Every event. */
  HISTORY;

  public static final TargetColumn IS_ACTIVE = own("is_active", "bool", "boolean");
  public static final TargetColumn DELETED_AT = own("deleted_at", "timestamptz", "timestamptz");
  public static final TargetColumn POSITION = own("_position", "text", "text");
  public static final TargetColumn OP = own("_op", "text", "text");
  public static final TargetColumn CHANGED_AT = own("_changed_at", "timestamptz", "timestamptz");

  /** The columns that the mode fills and no source field may. They come first in each tuple. */
  public List<TargetColumn> ownColumns() {
    return switch (this) {
      case UPSERT -> List.of();
      case SOFT_DELETE -> List.of(IS_ACTIVE, DELETED_AT);
      case HISTORY -> List.of(POSITION, OP, CHANGED_AT);
    };
  }

  public boolean owns(String column) {
    return ownColumns().stream().anyMatch(own -> own.name().equals(column));
  }

  /** The name used in the pipeline file. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** No real column has the ordinal 0, so these are matched by name only. */
  private static TargetColumn own(String name, String type, String declared) {
    return new TargetColumn(
        0, name, new ColumnType(type, declared, -1, false, null), false, false, false);
  }
}
