package espelho.encode;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.json.JsonValue;
import espelho.encode.value.ValueWriter;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import java.time.ZoneId;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds one row's binary tuple and canonical key from fields that arrive in any order. */
final class RowBuilder {
  /** Cache limit: sparse messages can have a shape for every subset of the columns. */
  private static final int MAX_CACHED_SHAPES = 1024;

  private final List<TargetColumn> columns;
  private final ValueWriter[] writers;
  private final int[] keyColumns;
  private final boolean[] inKey;

  private final ByteOutput fields = new ByteOutput();
  private final ByteOutput key = new ByteOutput();
  private final BitSet present = new BitSet();
  private final int[] starts;
  private final Map<BitSet, RowShape> shapes = new HashMap<>();
  private boolean inTableOrder;
  private int nulsBeforeField;

  RowBuilder(TableBinding binding, ZoneId sourceTimeZone) {
    columns = binding.columns();
    writers = ValueWriter.of(columns, binding.key(), sourceTimeZone);
    keyColumns = binding.key().stream().mapToInt(columns::indexOf).toArray();
    inKey = new boolean[columns.size()];
    for (int column : keyColumns) {
      inKey[column] = true;
    }
    starts = new int[columns.size()];
    clear();
  }

  void clear() {
    fields.clear();
    fields.putShort(0);
    key.clear();
    present.clear();
    inTableOrder = true;
  }

  boolean isKey(int column) {
    return inKey[column];
  }

  boolean has(int column) {
    return present.get(column);
  }

  void addJson(int column, JsonValue value) {
    if (value.isNull()) {
      addNull(column);
    } else {
      begin(column);
      value.write(writers[column], fields);
      end(column);
    }
  }

  void add(int column, @Nullable Object value) {
    if (value == null) {
      addNull(column);
    } else {
      begin(column);
      writers[column].writeObject(value, fields);
      end(column);
    }
  }

  /** Adds the mask of a value that lost this many NULs before it was masked. */
  void addMasked(int column, byte[] utf8, int removedNuls) {
    begin(column);
    fields.countRemovedNuls(removedNuls);
    writers[column].writeText(utf8, 0, utf8.length, fields);
    end(column);
  }

  private void addNull(int column) {
    if (inKey[column]) {
      throw new BadValueException(
          "a key column is null", "Choose a primary_key that every row has.");
    }
    begin(column);
  }

  private void begin(int column) {
    inTableOrder &= column >= present.length();
    present.set(column);
    starts[column] = fields.length();
    nulsBeforeField = fields.removedNuls();
    fields.putInt(-1);
  }

  private void end(int column) {
    if (inKey[column] && fields.removedNuls() != nulsBeforeField) {
      throw new BadValueException(
          "a key holds a NUL character, and removing it could merge two rows",
          "Correct the key at its source.");
    }
    fields.setInt(starts[column], fields.length() - starts[column] - Integer.BYTES);
  }

  int removedNuls() {
    return fields.removedNuls();
  }

  RowKey key() {
    for (int column : keyColumns) {
      if (!has(column)) {
        throw new BadValueException(
            "no field gives the key column " + columns.get(column).name(),
            "Send the whole key with every row, or correct the table's primary_key or columns.");
      }
      int start = starts[column];
      int end = TupleLayout.fieldEnd(fields.array(), start);
      writers[column].appendKey(fields.array(), start + Integer.BYTES, end, key);
    }
    return new RowKey(key.toByteArray());
  }

  RowShape shape() {
    RowShape shape = shapes.get(present);
    if (shape == null) {
      if (shapes.size() == MAX_CACHED_SHAPES) {
        shapes.clear();
      }
      shape = new RowShape(present.stream().mapToObj(at -> columns.get(at).field()).toList());
      shapes.put((BitSet) present.clone(), shape);
    }
    return shape;
  }

  byte[] tuple() {
    byte[] tuple = inTableOrder ? fields.toByteArray() : sorted();
    int count = present.cardinality();
    tuple[0] = (byte) (count >> 8);
    tuple[1] = (byte) count;
    return tuple;
  }

  private byte[] sorted() {
    byte[] tuple = new byte[fields.length()];
    int at = TupleLayout.HEADER_BYTES;
    for (int column = present.nextSetBit(0); column >= 0; column = present.nextSetBit(column + 1)) {
      int size = TupleLayout.fieldEnd(fields.array(), starts[column]) - starts[column];
      System.arraycopy(fields.array(), starts[column], tuple, at, size);
      at += size;
    }
    return tuple;
  }
}
