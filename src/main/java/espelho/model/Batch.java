package espelho.model;

import espelho.deadletter.DeadLetter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Rows of one table, one kind and one shape, with distinct keys, packed for one write.
 *
 * @param table the source table
 * @param tuples the rows back to back, each as {@link Change#tuple()}: the body of a binary COPY
 * @param origins where each row's last change was read
 */
public record Batch(
    TableName table, Kind kind, RowShape shape, byte[] tuples, List<SourcePosition> origins) {

  /** In the order in which one checkpoint's batches are applied. */
  public enum Kind {
    /** Delete every row, as the source did. It has one tuple, without fields. */
    CLEAR,
    /** Insert each row whose key is absent. */
    LOAD,
    /** Delete by key; the shape is the key's. */
    DELETE,
    /** Update the columns of the shape, or insert the row. */
    UPSERT,
    /** Add each event that a history lacks. */
    APPEND,
    /** Keep each {@link DeadLetter}. */
    REFUSED
  }

  public static Batch clear(TableName table, SourcePosition origin) {
    return new Batch(
        table,
        Kind.CLEAR,
        new RowShape(List.of()),
        new byte[TupleLayout.HEADER_BYTES],
        List.of(origin));
  }

  public int rows() {
    return origins.size();
  }

  /** A batch for each row. */
  public List<Batch> split() {
    List<Batch> rows = new ArrayList<>();
    int start = 0;
    for (SourcePosition origin : origins) {
      int end = TupleLayout.end(tuples, start);
      rows.add(
          new Batch(table, kind, shape, Arrays.copyOfRange(tuples, start, end), List.of(origin)));
      start = end;
    }
    return rows;
  }

  /** The rows whose index passes the test. */
  public Batch select(IntPredicate wanted) {
    BatchBuilder selected = new BatchBuilder(table, kind, shape);
    int start = 0;
    for (int row = 0; row < rows(); row++) {
      int end = TupleLayout.end(tuples, start);
      if (wanted.test(row)) {
        selected.add(tuples, start, end, origins.get(row));
      }
      start = end;
    }
    return selected.build();
  }
}
