package espelho.model;

/** Finds the boundaries of tuples and fields in the layout of {@link Change#tuple()}. */
public final class TupleLayout {

  /** The size of the field count that precedes a tuple's first field. */
  public static final int HEADER_BYTES = 2;

  private TupleLayout() {}

  /** Where the tuple that begins at {@code start} ends. */
  public static int end(byte[] bytes, int start) {
    int fields = (bytes[start] & 0xff) << 8 | (bytes[start + 1] & 0xff);
    int at = start + HEADER_BYTES;
    for (int field = 0; field < fields; field++) {
      at = fieldEnd(bytes, at);
    }
    return at;
  }

  /** Where the field whose length word is at {@code start} ends. */
  public static int fieldEnd(byte[] bytes, int start) {
    return start + Integer.BYTES + Math.max(0, fieldLength(bytes, start));
  }

  /** The length word at {@code start}: -1 for NULL. */
  public static int fieldLength(byte[] bytes, int start) {
    return bytes[start] << 24
        | (bytes[start + 1] & 0xff) << 16
        | (bytes[start + 2] & 0xff) << 8
        | (bytes[start + 3] & 0xff);
  }
}
