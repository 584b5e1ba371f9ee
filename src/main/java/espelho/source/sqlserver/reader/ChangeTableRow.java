package espelho.source.sqlserver.reader;

import espelho.model.Change;
import espelho.model.Op;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One row of a change table: the image of a source row leaving a key (DELETE) or arriving at one
 * (CREATE).
 *
 * @param operationHash a hash of {@code __$seqval} and the source's key values, shared by the
 *     before and after images of an update
 * @param digest a hash of the ordinary columns, then one for each large column, 0 if capture may
 *     have omitted its value
 * @param moved the row arrives from another key
 */
record ChangeTableRow(Change change, long operationHash, long[] digest, boolean moved) {
  /** The heap size of this record and of its entry in {@link NetChanges}. */
  private static final int OVERHEAD_BYTES = 192;

  /** The large types whose value is captured on a delete: the {@code (max)} ones. */
  private static final Set<String> KEPT_ON_DELETE = Set.of("varchar", "nvarchar", "varbinary");

  private static final long SEED = 0xcbf29ce484222325L;

  static ChangeTableRow of(
      Change change,
      boolean beforeUpdate,
      byte[] sequence,
      List<ColumnProjection.Field> fields,
      @Nullable Object[] values) {
    int large = 0;
    for (ColumnProjection.Field field : fields) {
      large += field.large() ? 1 : 0;
    }
    long[] digest = new long[1 + large];
    long step = hash(SEED, sequence);
    for (int i = 0; i < values.length; i++) {
      ColumnProjection.Field field = fields.get(i);
      if (field.key()) {
        step = hash(step, values[i]);
      }
      if (field.large()) {
        boolean unsure =
            field.dropped()
                || beforeUpdate
                || (change.op() == Op.DELETE && !KEPT_ON_DELETE.contains(field.type()));
        digest[large--] = values[i] == null && unsure ? 0 : hash(SEED, values[i]);
      } else {
        digest[0] = hash(digest[0], values[i]);
      }
    }
    return new ChangeTableRow(change, step, digest, false);
  }

  ChangeTableRow asMoved() {
    return new ChangeTableRow(change, operationHash, digest, true);
  }

  boolean leaves() {
    return change.op() == Op.DELETE;
  }

  /** Compares all values. A large column that capture may have omitted matches anything. */
  boolean isSameRowAs(ChangeTableRow other) {
    for (int i = 1; i < digest.length; i++) {
      if (digest[i] != 0 && other.digest[i] != 0 && digest[i] != other.digest[i]) {
        return false;
      }
    }
    return digest[0] == other.digest[0];
  }

  long weight() {
    return change.weight() + (long) Long.BYTES * digest.length + OVERHEAD_BYTES;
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
