package espelho.model;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Rows of one table, kind and shape, with distinct keys, packed for one write.
 *
 * @param table the source table
 * @param tuples the rows back to back, each as {@link Change#tuple()}: the body of a binary COPY
 * @param positions the source position of each row's last change
 * @param presumedNew the source has inserted these rows, so the target should not have their keys.
 *     It only chooses how an upsert is tried first. It is not stored, since a restored batch may
 *     have been applied already
 */
public record Batch(
    TableName table,
    Kind kind,
    RowShape shape,
    byte[] tuples,
    List<SourcePosition> positions,
    boolean presumedNew) {
  /** Fewer new rows gain too little from a batch of their own to pay for its statements. */
  public static final int MIN_NEW_ROWS = 1000;

  /** What to do with the rows. One checkpoint's batches are applied in this order. */
  public enum Kind {
    /** Delete every row, because the source was truncated. Has one tuple, without fields. */
    CLEAR,
    /** Insert each row whose key is absent. */
    LOAD,
    /** Delete by key; the shape is the key's. */
    DELETE,
    /** Update the columns of the shape, or insert the row. */
    UPSERT,
    /** Insert each event that the history table lacks. */
    APPEND,
    /** Store each row as a dead letter. */
    REFUSED
  }

  public Batch(
      TableName table, Kind kind, RowShape shape, byte[] tuples, List<SourcePosition> positions) {
    this(table, kind, shape, tuples, positions, false);
  }

  public static Batch clear(TableName table, SourcePosition position) {
    return new Batch(
        table,
        Kind.CLEAR,
        new RowShape(List.of()),
        new byte[TupleLayout.HEADER_BYTES],
        List.of(position));
  }

  public int rows() {
    return positions.size();
  }

  public Batch withPresumedNew(boolean isNew) {
    return new Batch(table, kind, shape, tuples, positions, isNew);
  }

  /** See {@link RowShape#withSourceKey}. */
  public Batch withSourceKey(List<TargetColumn> columns) {
    return new Batch(table, kind, shape.withSourceKey(columns), tuples, positions);
  }

  /** Splits into one batch per row. */
  public List<Batch> split() {
    List<Batch> rows = new ArrayList<>();
    int start = 0;
    for (SourcePosition position : positions) {
      int end = TupleLayout.end(tuples, start);
      rows.add(
          new Batch(table, kind, shape, Arrays.copyOfRange(tuples, start, end), List.of(position)));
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
        selected.add(tuples, start, end, positions.get(row));
      }
      start = end;
    }
    return selected.build().withPresumedNew(presumedNew);
  }
}
