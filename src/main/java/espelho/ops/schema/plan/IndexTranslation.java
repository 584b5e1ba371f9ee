package espelho.ops.schema.plan;

import espelho.connector.sqlserver.SqlServerTypes;
import espelho.connector.sqlserver.schema.TableObjects;
import espelho.model.Mask;
import espelho.model.SourceColumn;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.Translation;
import espelho.ops.schema.expression.UntranslatableException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A source index as PostgreSQL can have it.
 *
 * @param columns all that it reads
 * @param remark how it differs from the source's, if it does
 * @param mayRejectRows it may refuse rows that the source's index accepts
 */
record IndexTranslation(
    IndexDefinition definition,
    List<MappedColumn> columns,
    List<String> nullableKeys,
    String remark,
    boolean mayRejectRows) {

  static final String IGNORED_DUPLICATES =
      "IGNORE_DUP_KEY is lost: inserting a duplicate fails, unless the insert has ON CONFLICT DO NOTHING.";

  /** PostgreSQL refuses a row whose index entry has more than 2,704 bytes, headers included. */
  private static final int ENTRY_BYTES = 2_600;

  /** SQL Server's limit for a key is 1,700 bytes, or 850 characters of up to three bytes here. */
  private static final int KEY_BYTES = 2_550;

  /** A value's length word and alignment. */
  private static final int VALUE_OVERHEAD = 8;

  /** The longest text of a number, a time or a GUID. */
  private static final int SCALAR_TEXT_BYTES = 41;

  private static final int MAX_COLUMNS = 32;

  /** The target types that a B-tree cannot order. */
  private static final Set<String> UNORDERED = Set.of("xml", "json");

  static IndexTranslation of(PlanContext context, MappedTable table, TableObjects.Index index)
      throws SQLException, UntranslatableException {
    List<MappedColumn> keyColumns =
        table.columns(index.keys().stream().map(TableObjects.IndexKey::column).toList());
    requirePossible(table, index, keyColumns);
    List<MappedColumn> columns = new ArrayList<>(keyColumns);
    String predicate = null;
    if (index.filter() != null) {
      Translation filter = context.translator(table).indexFilter(index.filter(), index.unique());
      context.probe().require(table, filter.sql());
      predicate = filter.sql();
      columns.addAll(filter.columns());
    }
    List<String> remarks = new ArrayList<>();
    List<MappedColumn> included = included(table, index, keyColumns, remarks);
    columns.addAll(included);
    if (index.ignoresDuplicates()) {
      remarks.add(IGNORED_DUPLICATES);
    }
    boolean mayOverflow = keyBytes(table, keyColumns) > ENTRY_BYTES;
    if (mayOverflow) {
      remarks.add(
          "A long key that is not ASCII may not fit in an index entry, and its row is then refused.");
    }
    List<String> nullable =
        MappedTable.names(
            keyColumns.stream()
                .filter(column -> index.unique() && column.source().nullable())
                .toList());
    List<TargetObjects.Key> keys =
        IntStream.range(0, keyColumns.size())
            .mapToObj(
                i ->
                    new TargetObjects.Key(
                        keyColumns.get(i).name(), index.keys().get(i).descending()))
            .toList();
    // A query source may keep a row that the source has deleted, along with its unique value.
    boolean mayReject =
        index.unique()
            && (table.mapping.extraction() != null
                || keyColumns.stream().anyMatch(MappedTable::mergesValues));
    return new IndexTranslation(
        new IndexDefinition(
            index.unique(),
            !nullable.isEmpty(),
            keys,
            Set.of(),
            MappedTable.names(included),
            predicate),
        columns,
        nullable,
        String.join(" ", remarks),
        mayReject || mayOverflow);
  }

  private static void requirePossible(
      MappedTable table, TableObjects.Index index, List<MappedColumn> keys)
      throws UntranslatableException {
    if (index.disabled()) {
      throw new UntranslatableException("It is disabled at the source.");
    }
    for (MappedColumn key : keys) {
      if (UNORDERED.contains(key.type().name())) {
        throw new UntranslatableException(
            "Its column %s has the type %s, which cannot be indexed."
                .formatted(key.name(), key.type().declared()));
      }
    }
    if (index.unique()) {
      table.requireSameRows();
      for (MappedColumn key : keys) {
        Mask mask = table.maskOf(key.source()).orElse(Mask.HASH);
        if (!mask.equals(Mask.HASH)) {
          throw new UntranslatableException(
              "Its column %s has the mask %s, under which different values become equal."
                  .formatted(key.source().name(), mask));
        }
      }
      if (!MappedTable.names(keys).containsAll(table.existing.partitionKey())) {
        throw new UntranslatableException(
            "A unique index must hold its table's partition key, and the target's is not among its columns.");
      }
    }
  }

  /** SQL Server includes values of any size. Here one that is too large would make writes fail. */
  private static List<MappedColumn> included(
      MappedTable table, TableObjects.Index index, List<MappedColumn> keys, List<String> remarks) {
    long room = ENTRY_BYTES - keyBytes(table, keys);
    List<MappedColumn> included = new ArrayList<>();
    List<String> absent = new ArrayList<>();
    List<String> tooLarge = new ArrayList<>();
    for (int id : index.included()) {
      MappedColumn column = table.findColumn(id).orElse(null);
      if (column == null) {
        table.source.column(id).ifPresent(missing -> absent.add(missing.name()));
      } else if (maxBytes(table, column) > room || keys.size() + included.size() == MAX_COLUMNS) {
        tooLarge.add(column.source().name());
      } else {
        room -= maxBytes(table, column);
        included.add(column);
      }
    }
    if (!absent.isEmpty()) {
      remarks.add("INCLUDE leaves out " + String.join(", ", absent) + ", which the target lacks.");
    }
    if (!tooLarge.isEmpty()) {
      remarks.add(
          "INCLUDE leaves out "
              + String.join(", ", tooLarge)
              + ", which may not fit in an index entry.");
    }
    return included;
  }

  private static long maxBytes(MappedTable table, MappedColumn column) {
    SourceColumn source = column.source();
    Optional<Mask> mask = table.maskOf(source);
    if (mask.filter(Mask::hasFixedLength).isPresent()) {
      return VALUE_OVERHEAD + (long) mask.get().maskedLength(0);
    } else if (SqlServerTypes.isLarge(source)) {
      return Integer.MAX_VALUE;
    } else if (mask.isPresent()) {
      return VALUE_OVERHEAD + Math.max(SCALAR_TEXT_BYTES, source.maxBytes() * 3L);
    }
    return VALUE_OVERHEAD
        + switch (source.type()) {
          case "nchar", "nvarchar" -> source.maxBytes() / 2 * 3L;
          case "char", "varchar", "sql_variant", "hierarchyid", "vector" -> source.maxBytes() * 3L;
          default -> source.maxBytes() + (long) VALUE_OVERHEAD;
        };
  }

  /**
   * A byte of char or varchar can become three here, which is twice what {@link #KEY_BYTES} allows
   * for. SQL Server's limit says nothing about the size of a mask.
   */
  private static long keyBytes(MappedTable table, List<MappedColumn> keys) {
    long singleByte =
        keys.stream()
            .map(MappedColumn::source)
            .filter(column -> column.type().matches("(var)?char"))
            .mapToLong(SourceColumn::maxBytes)
            .sum();
    long masked =
        keys.stream()
            .filter(key -> table.maskOf(key.source()).isPresent())
            .mapToLong(key -> maxBytes(table, key))
            .sum();
    return Math.min(
        KEY_BYTES + singleByte * 3 / 2 + masked,
        keys.stream().mapToLong(key -> maxBytes(table, key)).sum());
  }
}
