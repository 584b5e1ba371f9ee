package espelho.encode.value;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.TableEncoder;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.json.JsonInput;
import espelho.model.ColumnType;
import java.util.List;
import java.util.stream.Stream;

/** A JSON array as an array literal, each element having passed through its own type's writer. */
final class ArrayWriter extends ValueWriter {
  /** PostgreSQL's limit. */
  private static final int MAX_DIMENSIONS = 6;

  /** A few bytes such as {@code 1e100000} can spell a very long element. */
  private static final int MAX_ROW_BYTES = 2 * TableEncoder.MAX_MESSAGE_BYTES;

  private final ValueWriter elements;
  private final boolean elementsMayBeArrays;
  private final char delimiter;
  private final ByteOutput element = new ByteOutput();

  ArrayWriter(ColumnType elementType, ValueWriter elements) {
    super("a JSON array");
    this.elements = elements;
    elementsMayBeArrays = elements instanceof JsonValueWriter || elements instanceof ArrayWriter;
    delimiter = elementType.name().equals("box") ? ';' : ',';
  }

  /** A source without arrays of its own keeps them as JSON text. */
  @Override
  public void text(byte[] utf8, int from, int to, ByteOutput out) {
    try (JsonInput input = new JsonInput(utf8, from, to)) {
      if (input.next() != JsonToken.START_ARRAY) {
        throw wrongKind();
      }
      array(input, 1, out);
      input.requireEnd();
    } finally {
      element.clear();
    }
  }

  @Override
  public void nested(byte[] utf8, int from, int to, ByteOutput out) {
    text(utf8, from, to, out);
  }

  /** Returns the length of each dimension. */
  private List<Integer> array(JsonInput input, int depth, ByteOutput out) {
    List<Integer> inner = List.of();
    int count = 0;
    out.putByte('{');
    for (JsonToken token = input.next(); token != JsonToken.END_ARRAY; token = input.next()) {
      if (count > 0) {
        out.putByte(delimiter);
      }
      List<Integer> dimensions = List.of();
      if (token == JsonToken.VALUE_NULL) {
        out.put("NULL");
      } else if (token != JsonToken.START_ARRAY || elementsMayBeArrays) {
        element(input, out);
      } else if (depth < MAX_DIMENSIONS) {
        dimensions = array(input, depth + 1, out);
      } else {
        throw unshaped("has more than " + MAX_DIMENSIONS + " dimensions");
      }
      if (dimensions.contains(0) || (count > 0 && !dimensions.equals(inner))) {
        throw unshaped("has inner arrays that are empty or differ in length");
      }
      inner = dimensions;
      count++;
    }
    out.putByte('}');
    return Stream.concat(Stream.of(count), inner.stream()).toList();
  }

  private void element(JsonInput input, ByteOutput out) {
    element.clear();
    input.write(elements, element);
    out.countRemovedNuls(element.removedNuls());
    String literal = elements.literal(element.array(), element.length());
    out.put('"' + literal.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
    if (out.length() > MAX_ROW_BYTES) {
      throw unshaped("is over " + (MAX_ROW_BYTES >> 20) + " MiB when written out");
    }
  }

  private static BadValueException unshaped(String flaw) {
    return BadValueException.of("the array " + flaw, "Make the target column jsonb and run again.");
  }
}
