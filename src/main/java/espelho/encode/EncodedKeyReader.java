package espelho.encode;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.value.ValueWriter;
import espelho.model.Batch;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Computes the canonical key of an already encoded row, or of a dead letter. Not thread-safe. */
public final class EncodedKeyReader {
  private static final TableName UNNAMED = new TableName("", "");

  private final ValueWriter[] writers;
  private final TableEncoder encoder;
  private final ByteOutput key = new ByteOutput();

  public EncodedKeyReader(List<TargetColumn> columns, ZoneId sourceTimeZone) {
    writers = ValueWriter.of(columns, columns, sourceTimeZone);
    encoder =
        new TableEncoder(
            new TableBinding(UNNAMED, UNNAMED, columns, columns, ColumnNameRules.AS_IS),
            sourceTimeZone);
  }

  /** The key of a JSON object of target columns. Empty if a value does not fit its column. */
  public Optional<RowKey> ofJson(String json) {
    try {
      byte[] utf8 = json.getBytes(StandardCharsets.UTF_8);
      return Optional.of(encoder.encodeJson(Op.DELETE, utf8, SourcePosition.SNAPSHOT, 0).key());
    } catch (EspelhoException doesNotFit) {
      return Optional.empty();
    }
  }

  /** The key of a tuple that holds only the key columns, in index order, and no NULL. */
  public RowKey ofKeyTuple(byte[] tuple) {
    key.clear();
    int start = TupleLayout.HEADER_BYTES;
    for (ValueWriter writer : writers) {
      int end = TupleLayout.fieldEnd(tuple, start);
      writer.appendKey(tuple, start + Integer.BYTES, end, key);
      start = end;
    }
    return new RowKey(key.toByteArray());
  }

  /** The key of each row. {@code fields} has each key column's index in the tuples. */
  public List<RowKey> ofRows(Batch batch, int[] fields) {
    byte[] tuples = batch.tuples();
    List<RowKey> keys = new ArrayList<>(batch.rows());
    int[] starts = new int[batch.shape().size() + 1];
    for (int row = 0; row < tuples.length; row = starts[starts.length - 1]) {
      starts[0] = row + TupleLayout.HEADER_BYTES;
      for (int field = 1; field < starts.length; field++) {
        starts[field] = TupleLayout.fieldEnd(tuples, starts[field - 1]);
      }
      key.clear();
      for (int column = 0; column < fields.length; column++) {
        writers[column].appendKey(
            tuples, starts[fields[column]] + Integer.BYTES, starts[fields[column] + 1], key);
      }
      keys.add(new RowKey(key.toByteArray()));
    }
    return keys;
  }
}
