package espelho.buffer;

import espelho.model.Change;
import espelho.model.RowShape;
import espelho.model.TupleLayout;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Merges two writes of one row that may have different columns. */
final class PartialRowMerger {

  private record Slice(RowShape.Field field, byte[] tuple, int start, int length) {}

  private PartialRowMerger() {}

  /** The later write, plus the columns that only the earlier one has. */
  static Change overlay(Change earlier, Change later) {
    return overlay(earlier.shape(), earlier.tuple(), later);
  }

  static Change overlay(RowShape earlierShape, byte[] earlierTuple, Change later) {
    if (earlierShape.equals(later.shape())) {
      return later;
    }
    SortedMap<Integer, Slice> byOrdinal = new TreeMap<>();
    slice(earlierShape, earlierTuple, byOrdinal);
    slice(later.shape(), later.tuple(), byOrdinal);

    int length = TupleLayout.HEADER_BYTES;
    for (Slice slice : byOrdinal.values()) {
      length += slice.length;
    }
    ByteBuffer tuple = ByteBuffer.allocate(length).putShort((short) byOrdinal.size());
    byOrdinal.values().forEach(slice -> tuple.put(slice.tuple, slice.start, slice.length));
    RowShape shape = new RowShape(byOrdinal.values().stream().map(Slice::field).toList());
    return later.withRow(shape, tuple.array(), later.position());
  }

  private static void slice(RowShape shape, byte[] tuple, Map<Integer, Slice> byOrdinal) {
    int start = TupleLayout.HEADER_BYTES;
    for (RowShape.Field field : shape.fields()) {
      int end = TupleLayout.fieldEnd(tuple, start);
      byOrdinal.put(field.ordinal(), new Slice(field, tuple, start, end - start));
      start = end;
    }
  }
}
