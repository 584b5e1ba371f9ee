package espelho.encode.value;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.json.JsonReader;
import espelho.model.ColumnType;
import java.util.List;
import java.util.stream.Stream;

/** Writes a JSON array as a PostgreSQL array literal. Its element type's writer checks each. */
final class ArrayWriter extends ValueWriter {
  /** PostgreSQL's limit. */
  private static final int MAX_DIMENSIONS = 6;

  /** Limits the output: a short number such as {@code 1e100000} expands to a very long one. */
  private static final int MAX_ROW_BYTES = 2 * JsonReader.MAX_MESSAGE_BYTES;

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

  /** A source that has no array type stores arrays as JSON text. */
  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    try (JsonReader reader = new JsonReader(utf8, from, to)) {
      if (reader.next() != JsonToken.START_ARRAY) {
        throw wrongKind();
      }
      array(reader, 1, out);
      reader.requireEnd();
    } finally {
      element.clear();
    }
  }

  /** Writes the array that has just been opened, and returns the length of each dimension. */
  private List<Integer> array(JsonReader reader, int depth, ByteOutput out) {
    List<Integer> inner = List.of();
    int count = 0;
    out.putByte('{');
    for (JsonToken token = reader.next(); token != JsonToken.END_ARRAY; token = reader.next()) {
      if (count > 0) {
        out.putByte(delimiter);
      }
      List<Integer> dimensions = List.of();
      if (token == JsonToken.VALUE_NULL) {
        out.put("NULL");
      } else if (token != JsonToken.START_ARRAY || elementsMayBeArrays) {
        element(reader, out);
      } else if (depth < MAX_DIMENSIONS) {
        dimensions = array(reader, depth + 1, out);
      } else {
        throw badShape("has more than " + MAX_DIMENSIONS + " dimensions");
      }
      if (dimensions.contains(0) || (count > 0 && !dimensions.equals(inner))) {
        throw badShape("has inner arrays that are empty or differ in length");
      }
      inner = dimensions;
      count++;
    }
    out.putByte('}');
    return Stream.concat(Stream.of(count), inner.stream()).toList();
  }

  private void element(JsonReader reader, ByteOutput out) {
    element.clear();
    reader.write(elements, element);
    out.countRemovedNuls(element.removedNuls());
    String literal = elements.toLiteral(element.array(), element.length());
    out.put('"' + literal.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
    if (out.length() > MAX_ROW_BYTES) {
      throw badShape("is over " + (MAX_ROW_BYTES >> 20) + " MiB when written out");
    }
  }

  private static BadValueException badShape(String flaw) {
    return new BadValueException(
        "the array " + flaw, "Make the target column jsonb and run again.");
  }
}
