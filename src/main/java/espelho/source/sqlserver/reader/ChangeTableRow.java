package espelho.source.sqlserver.reader;

import espelho.model.Change;
import espelho.model.Op;

/**
 * One row of a change table: the image of a source row leaving a key (DELETE) or arriving at one
 * (CREATE). {@link ImageDigester} makes them.
 *
 * @param operationHash a hash of {@code __$seqval} and the source's key values, shared by the
 *     before and after images of an update
 * @param digest hashes of the values that tell the table's rows apart, each possibly {@link
 *     #UNKNOWN}. Only the hashes that two digests both have are compared
 * @param moved the row changes its key, or enters or leaves the filter, in a table where it may be
 *     mistaken for another row
 */
record ChangeTableRow(Change change, long operationHash, long[] digest, boolean moved) {
  /** The hash of a value that capture may have left out. */
  static final long UNKNOWN = 0;

  /** The heap size of this record and of its entry in {@link NetChanges}. */
  private static final int OVERHEAD_BYTES = 192;

  boolean leaves() {
    return change.op() == Op.DELETE;
  }

  /** Whether the values that both images have are equal. */
  boolean isSameRowAs(ChangeTableRow other) {
    for (int i = 0; i < Math.min(digest.length, other.digest.length); i++) {
      if (digest[i] != UNKNOWN && other.digest[i] != UNKNOWN && digest[i] != other.digest[i]) {
        return false;
      }
    }
    return true;
  }

  boolean lacksAValueOf(ChangeTableRow other) {
    for (int i = 0; i < Math.min(digest.length, other.digest.length); i++) {
      if (digest[i] == UNKNOWN && other.digest[i] != UNKNOWN) {
        return true;
      }
    }
    return false;
  }

  long weight() {
    return change.weight() + (long) Long.BYTES * digest.length + OVERHEAD_BYTES;
  }
}
