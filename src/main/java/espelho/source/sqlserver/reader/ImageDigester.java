package espelho.source.sqlserver.reader;

import static espelho.source.sqlserver.reader.ChangeTableRow.UNKNOWN;

import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.Change;
import espelho.model.RowKey;
import espelho.model.SourceColumn;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Hashes what tells one table's rows apart, so that an old image can be paired with the earlier new
 * image of the same row.
 *
 * <p>A NULL in an old image may not be a value. Capture omits large columns by design, and real
 * servers have omitted {@code bit NOT NULL} columns too. So the source's own key identifies a row:
 * in the order of {@code __$command_id}, one row leaves that key before the next arrives. Only a
 * table without such a key has all its values compared.
 */
final class ImageDigester {
  private static final long SEED = 0xcbf29ce484222325L;

  /** What a NULL in an old image means. */
  enum OldNull {
    /** The column was NULL. */
    VALUE,
    /** The column is NOT NULL, so its value was omitted. */
    OMITTED,
    /** The column was NULL or an update left it unchanged, as in the {@code (max)} types. */
    VALUE_OR_UNCHANGED,
    /** Anything, as in {@code text}, and in the large types for which nothing is documented. */
    ANYTHING,
    /** Nothing, even in a new image: the source table has dropped the column. */
    DROPPED;

    private static final Set<String> MAX_TYPES = Set.of("varchar", "nvarchar", "varbinary");

    static boolean isOmittedByDesign(SourceColumn column) {
      return SqlServerTypes.isLarge(column) || column.type().equals("vector");
    }

    static OldNull of(SourceColumn column) {
      if (isOmittedByDesign(column)) {
        return column.nullable() && MAX_TYPES.contains(column.type())
            ? VALUE_OR_UNCHANGED
            : ANYTHING;
      }
      return column.nullable() ? VALUE : OMITTED;
    }
  }

  /**
   * A selected column.
   *
   * @param key it is in the table's {@code primary_key}
   * @param identity it is in a unique key at the source, all of whose columns are selected
   * @param capturedPosition its place among the capture instance's columns
   */
  record Column(boolean key, boolean identity, OldNull oldNull, int capturedPosition) {}

  private final List<Column> columns;
  private final int[] key;
  private final int[] identity;

  /** The columns under each hash of a digest, where the source's key tells rows apart. */
  private final int[][] keyGroups;

  /** Those, and then each column alone. */
  private final int[][] allGroups;

  /** For each column, null unless it is masked. */
  private final @Nullable ValueBlinder[] blinders;

  ImageDigester(List<Column> columns) {
    this(columns, new ValueBlinder[columns.size()]);
  }

  private ImageDigester(List<Column> columns, @Nullable ValueBlinder[] blinders) {
    this.columns = columns;
    this.blinders = blinders;
    key = positions(Column::key);
    identity = positions(Column::identity);
    // Other NOT NULL columns, where an omission is plain to see, are a check on the rows' order.
    keyGroups =
        identity.length > 0
            ? new int[][] {identity, positions(column -> column.oldNull() == OldNull.OMITTED)}
            : new int[0][];
    allGroups =
        Stream.concat(
                Stream.of(keyGroups),
                IntStream.range(0, columns.size()).mapToObj(i -> new int[] {i}))
            .toArray(int[][]::new);
  }

  static ImageDigester of(CapturedTable captured, List<ColumnProjection.Field> fields) {
    List<SourceColumn> unique = captured.capturedRowIdentity();
    @Nullable ValueBlinder[] blinders = new ValueBlinder[fields.size()];
    for (int i = 0; i < blinders.length; i++) {
      if (captured.isMasked(fields.get(i).column())) {
        blinders[i] = new ValueBlinder();
      }
    }
    return new ImageDigester(
        fields.stream()
            .map(
                field -> {
                  if (field.dropped()) {
                    return new Column(field.key(), false, OldNull.DROPPED, 0);
                  }
                  SourceColumn column = field.column();
                  return new Column(
                      field.key(),
                      unique.contains(column),
                      OldNull.of(column),
                      captured.instance().positionOf(column));
                })
            .toList(),
        blinders);
  }

  /**
   * {@code previous} and {@code next} are the row's neighbours among the change rows that match the
   * filter. So an update has only one image if it takes its row into or out of the filter.
   */
  ChangeTableRow image(
      Change change, CapturedRow row, @Nullable CapturedRow previous, @Nullable CapturedRow next) {
    CapturedRow otherHalf = null;
    if (next != null && row.precedes(next)) {
      otherHalf = next;
    } else if (previous != null && previous.precedes(row)) {
      otherHalf = previous;
    }
    CapturedRow afterUpdate = row.operation() == CapturedRow.BEFORE_UPDATE ? otherHalf : null;
    // A unique key is never updated in place. If it is, its index is younger than this change.
    boolean updated = row.operation() >= CapturedRow.BEFORE_UPDATE;
    boolean crossesFilter = updated && otherHalf == null;
    boolean keyless =
        identity.length == 0
            || (crossesFilter ? updatesIdentity(row) : updated && differ(identity, row, otherHalf));
    int[][] groups = keyless ? allGroups : keyGroups;
    long[] digest = new long[groups.length];
    for (int group = 0; group < digest.length; group++) {
      digest[group] = digest(groups[group], row, afterUpdate);
    }
    return new ChangeTableRow(
        hasNull(key, row) ? withSubstituteKey(change, row) : change,
        hash(hash(SEED, row.sequence()), key, row),
        digest,
        // No row arrives before a delete of the same statement, so a deleted row is never in doubt.
        keyless
            && row.operation() != CapturedRow.DELETED
            && (crossesFilter || differ(key, row, otherHalf)));
  }

  private boolean updatesIdentity(CapturedRow row) {
    return IntStream.of(identity)
        .anyMatch(i -> !row.leavesUnchanged(columns.get(i).capturedPosition()));
  }

  private long digest(int[] group, CapturedRow row, @Nullable CapturedRow afterUpdate) {
    long hash = SEED;
    for (int i : group) {
      Object value = row.values()[i];
      OldNull meaning = columns.get(i).oldNull();
      if (value == null && meaning == OldNull.DROPPED) {
        return UNKNOWN;
      } else if (value == null && row.isOld()) {
        boolean unchanged =
            row.operation() == CapturedRow.BEFORE_UPDATE
                && row.leavesUnchanged(columns.get(i).capturedPosition());
        if (unchanged && afterUpdate != null) {
          value = afterUpdate.values()[i];
        } else if (mayBeOmitted(meaning, unchanged)) {
          return UNKNOWN;
        }
      }
      hash = hash(hash, blinded(i, value));
    }
    return hash;
  }

  /** Without the source's key, {@link AfterImageJoin} has filled in the unchanged large values. */
  private boolean mayBeOmitted(OldNull meaning, boolean unchanged) {
    boolean filledIn = unchanged && identity.length == 0;
    return switch (meaning) {
      case VALUE -> false;
      case VALUE_OR_UNCHANGED -> unchanged && !filledIn;
      case ANYTHING -> !filledIn;
      case OMITTED, DROPPED -> true;
    };
  }

  /**
   * A row with a NULL in its key is a dead letter, which is keyed by all its values. Its old and
   * new images must meet under a key that no omitted value is part of.
   */
  private Change withSubstituteKey(Change change, CapturedRow row) {
    int[] kept =
        identity.length > 0
            ? identity
            : positions(c -> c.oldNull() == OldNull.VALUE || c.oldNull() == OldNull.OMITTED);
    return new Change(
        change.table(),
        change.op(),
        new RowKey(ByteBuffer.allocate(Long.BYTES).putLong(hash(SEED, kept, row)).array()),
        change.shape(),
        change.tuple(),
        change.position(),
        change.sourceMillis(),
        change.droppedFields(),
        change.removedNuls());
  }

  private static boolean differ(int[] positions, CapturedRow one, @Nullable CapturedRow other) {
    if (other != null) {
      for (int i : positions) {
        if (!Objects.deepEquals(one.values()[i], other.values()[i])) {
          return true;
        }
      }
    }
    return false;
  }

  private int[] positions(Predicate<Column> wanted) {
    return IntStream.range(0, columns.size()).filter(i -> wanted.test(columns.get(i))).toArray();
  }

  private static boolean hasNull(int[] positions, CapturedRow row) {
    for (int i : positions) {
      if (row.values()[i] == null) {
        return true;
      }
    }
    return false;
  }

  private long hash(long seed, int[] positions, CapturedRow row) {
    long hash = seed;
    for (int i : positions) {
      hash = hash(hash, blinded(i, row.values()[i]));
    }
    return hash;
  }

  private @Nullable Object blinded(int column, @Nullable Object value) {
    ValueBlinder blinder = blinders[column];
    return blinder == null || value == null ? value : blinder.blind(value);
  }

  private static long hash(long seed, @Nullable Object value) {
    long hash = seed;
    if (value == null) {
      return mix(hash, -1);
    } else if (value instanceof byte[] bytes) {
      for (byte b : bytes) {
        hash = mix(hash, b);
      }
      return mix(hash, bytes.length);
    } else if (value instanceof Integer || value instanceof Long) {
      return mix(mix(hash, ((Number) value).longValue()), 1);
    }
    String text = value.toString();
    for (int i = 0; i < text.length(); i++) {
      hash = mix(hash, text.charAt(i));
    }
    return mix(hash, text.length());
  }

  private static long mix(long hash, long value) {
    long mixed = (hash ^ value) * 0x9e3779b97f4a7c15L + 1;
    return mixed ^ (mixed >>> 29);
  }
}
