package espelho.model;

import java.util.Arrays;

/** Packs rows into a {@link Batch}. */
public final class BatchBuilder {

  private final TableName table;
  private final Batch.Kind kind;
  private final RowShape shape;
  private final PackedPositions positions = new PackedPositions(0);
  private byte[] tuples = new byte[256];
  private int length;

  public BatchBuilder(TableName table, Batch.Kind kind, RowShape shape) {
    this.table = table;
    this.kind = kind;
    this.shape = shape;
  }

  public void add(byte[] tuple, SourcePosition position) {
    add(tuple, 0, tuple.length, position);
  }

  void add(byte[] source, int start, int end, SourcePosition position) {
    int needed = length + end - start;
    if (needed > tuples.length) {
      tuples = Arrays.copyOf(tuples, Math.max(needed, tuples.length * 2));
    }
    System.arraycopy(source, start, tuples, length, end - start);
    length = needed;
    positions.add(position);
  }

  public int rows() {
    return positions.size();
  }

  public int bytes() {
    return length;
  }

  /** Starts another batch, reusing the buffer. */
  public void clear() {
    positions.clear();
    length = 0;
  }

  public Batch build() {
    return new Batch(table, kind, shape, Arrays.copyOf(tuples, length), positions.immutableCopy());
  }
}
