package espelho.encode;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.value.ValueWriter;
import espelho.model.RowKey;
import espelho.model.TableBinding;
import espelho.model.TupleLayout;
import java.time.ZoneOffset;

/** Computes the canonical key of a row read back from the target, as {@link TableEncoder} would. */
public final class TargetKeyEncoder {
  private final ValueWriter[] writers;
  private final ByteOutput key = new ByteOutput();

  public TargetKeyEncoder(TableBinding binding) {
    writers = ValueWriter.of(binding.key(), ZoneOffset.UTC);
  }

  /** The tuple must hold only the key columns, in index order, and no NULL. */
  public RowKey of(byte[] tuple) {
    key.clear();
    int start = TupleLayout.HEADER_BYTES;
    for (ValueWriter writer : writers) {
      int end = TupleLayout.fieldEnd(tuple, start);
      writer.appendKey(tuple, start + Integer.BYTES, end, key);
      start = end;
    }
    return new RowKey(key.toByteArray());
  }
}
