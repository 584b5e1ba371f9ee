package espelho.connector.sqlserver.schema;

import espelho.connector.sqlserver.SqlServerSession;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The objects that belong to one source table. Columns are given by their ids. */
public record TableObjects(
    List<ColumnDefault> defaults,
    List<ComputedColumn> computedColumns,
    List<Index> indexes,
    List<Check> checks,
    List<ForeignKey> foreignKeys,
    List<BoundObject> boundObjects,
    Set<Integer> periodColumns,
    Set<Feature> features) {

  TableObjects() {
    this(
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(),
        new HashSet<>(),
        EnumSet.noneOf(Feature.class));
  }

  /** What a table either has or lacks. */
  public enum Feature {
    FULL_TEXT_INDEX,
    MEMORY_OPTIMIZED,
    SYSTEM_VERSIONING
  }

  /** How far SQL Server vouches for a check or a foreign key. */
  public enum Trust {
    TRUSTED,
    /** Enforced, but some rows were never checked. */
    UNTRUSTED,
    DISABLED
  }

  /** A default constraint. */
  public record ColumnDefault(int id, String name, int column, String definition) {}

  /** A computed column. One that is not persisted fails only when it is read. */
  public record ComputedColumn(int column, String definition, boolean persisted) {
    /** The catalog prints every name in brackets. A hidden definition may read any column. */
    public boolean mayRead(String name) {
      return definition.isEmpty()
          || definition
              .toLowerCase(Locale.ROOT)
              .contains(SqlServerSession.quote(name).toLowerCase(Locale.ROOT));
    }
  }

  /** A check constraint. */
  public record Check(int id, String name, String definition, Trust trust) {}

  /** A stand-alone rule or default, which {@code sp_bindrule} or {@code sp_bindefault} attached. */
  public record BoundObject(int column, int id) {}

  /** A foreign key. Its actions are written as in SQL, such as {@code SET NULL}. */
  public record ForeignKey(
      int id,
      String name,
      List<Integer> columns,
      int referencedTable,
      List<Integer> referencedColumns,
      String onDelete,
      String onUpdate,
      Trust trust) {}

  /** A key column of an index. */
  public record IndexKey(int column, boolean descending) {}

  /**
   * An index.
   *
   * @param type as in {@code sys.indexes}
   * @param constraintId of the primary key or unique constraint that it enforces, or 0
   * @param ignoresDuplicates {@code IGNORE_DUP_KEY}: an insert skips duplicates instead of failing
   */
  public record Index(
      int id,
      String name,
      int type,
      boolean unique,
      boolean primaryKey,
      int constraintId,
      boolean disabled,
      boolean ignoresDuplicates,
      @Nullable String filter,
      List<IndexKey> keys,
      List<Integer> included) {
    public boolean isClusteredColumnstore() {
      return type == 5;
    }
  }
}
