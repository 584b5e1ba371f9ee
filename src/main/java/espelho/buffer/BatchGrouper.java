package espelho.buffer;

import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.Change;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Groups rows of one batch kind by shape, and emits each batch as it fills. */
final class BatchGrouper {

  /** Flink passes a record of more than 5 MiB between tasks through a temporary file. */
  private static final int MAX_BATCH_BYTES = 3 << 20;

  private final TableName table;
  private final Batch.Kind kind;
  private final int batchRows;
  private final Consumer<Batch> output;
  private final Map<RowShape, BatchBuilder> open = new LinkedHashMap<>();
  private @Nullable RowShape lastShape;
  private @Nullable BatchBuilder lastBuilder;

  BatchGrouper(TableName table, Batch.Kind kind, int batchRows, Consumer<Batch> output) {
    this.table = table;
    this.kind = kind;
    this.batchRows = batchRows;
    this.output = output;
  }

  void add(Change change) {
    add(change.shape(), change.tuple(), change.position());
  }

  void add(RowShape shape, byte[] tuple, SourcePosition position) {
    BatchBuilder builder = builderFor(shape);
    builder.add(tuple, position);
    if (builder.rows() >= batchRows || builder.bytes() >= MAX_BATCH_BYTES) {
      output.accept(builder.build());
      builder.clear();
    }
  }

  void flush() {
    open.values().stream()
        .filter(builder -> builder.rows() > 0)
        .forEach(builder -> output.accept(builder.build()));
    open.clear();
    lastBuilder = null;
  }

  // Shapes are interned, so nearly every row skips the hashing of its column names.
  @SuppressWarnings("ReferenceEquality")
  private BatchBuilder builderFor(RowShape shape) {
    if (lastBuilder == null || shape != lastShape) {
      lastShape = shape;
      lastBuilder = open.computeIfAbsent(shape, unused -> new BatchBuilder(table, kind, shape));
    }
    return lastBuilder;
  }
}
