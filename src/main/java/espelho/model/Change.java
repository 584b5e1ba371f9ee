package espelho.model;

import org.jspecify.annotations.Nullable;

/**
 * One row event, already encoded for PostgreSQL.
 *
 * @param table the source table, named as in the pipeline file
 * @param shape the columns that the event has; for a delete, only the key columns
 * @param tuple one row of binary COPY: a 16-bit field count, then per field a 32-bit length (-1 for
 *     NULL) and the bytes
 * @param sourceMillis when the source committed it, or 0 for a snapshot row or if unknown
 * @param droppedFields how many fields had no target column
 * @param removedNuls how many NUL characters were removed from text
 * @param fullKey the key followed by the fields that are {@link RowShape.Field#inSourceKey}; null
 *     if there are none
 */
public record Change(
    TableName table,
    Op op,
    RowKey key,
    RowShape shape,
    byte[] tuple,
    SourcePosition position,
    long sourceMillis,
    int droppedFields,
    int removedNuls,
    @Nullable RowKey fullKey)
    implements SourceEvent {

  /** The approximate heap cost of a change, besides its bytes. */
  private static final int OVERHEAD_BYTES = 64;

  public Change(
      TableName table,
      Op op,
      RowKey key,
      RowShape shape,
      byte[] tuple,
      SourcePosition position,
      long sourceMillis,
      int droppedFields,
      int removedNuls) {
    this(table, op, key, shape, tuple, position, sourceMillis, droppedFields, removedNuls, null);
  }

  public Change withKeys(RowKey newKey, RowKey newFullKey, RowShape newShape) {
    return new Change(
        table,
        op,
        newKey,
        newShape,
        tuple,
        position,
        sourceMillis,
        droppedFields,
        removedNuls,
        newFullKey);
  }

  /** This write in place of an earlier one, with that one's operation and both of their counts. */
  public Change inPlaceOf(Change replaced) {
    if (replaced.op == op && replaced.droppedFields == 0 && replaced.removedNuls == 0) {
      return this;
    }
    return new Change(
        table,
        replaced.op,
        key,
        shape,
        tuple,
        position,
        sourceMillis,
        droppedFields + replaced.droppedFields,
        removedNuls + replaced.removedNuls,
        fullKey);
  }

  /** The size that a byte budget charges for this change. */
  public int weight() {
    int fullKeyBytes = fullKey == null ? 0 : fullKey.bytes().length + OVERHEAD_BYTES;
    return tuple.length + key.bytes().length + fullKeyBytes + OVERHEAD_BYTES;
  }

  /** The same event with other contents, and without the counts of what was skipped. */
  public Change withRow(RowShape newShape, byte[] newTuple, SourcePosition newPosition) {
    return new Change(table, op, key, newShape, newTuple, newPosition, sourceMillis, 0, 0);
  }
}
