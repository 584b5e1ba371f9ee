package espelho.encode.value;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.json.JsonReader;
import espelho.model.ColumnType;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes a JSON array or an {@link ArrayValue} as a PostgreSQL array literal. Its element type's
 * writer checks each element.
 */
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
    delimiter = delimiter(elementType);
  }

  /** The type's {@code typdelim}, which an array type takes from its elements. */
  private static char delimiter(ColumnType type) {
    return switch (type.innermost().name()) {
      case "box" -> ';';
      case "geometry", "geography" -> ':';
      default -> ',';
    };
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    if (!(value instanceof ArrayValue given)) {
      super.writeObject(value, out);
      return;
    }
    ArrayValue array =
        elements instanceof ArrayWriter
            ? given.withInnerDimensionsAsArrays()
            : given.withInnerArraysAsDimensions();
    List<ArrayValue.Dimension> dimensions = array.dimensions();
    if (dimensions.size() > MAX_DIMENSIONS) {
      throw tooManyDimensions();
    }
    if (dimensions.stream().anyMatch(dimension -> dimension.lower() != 1)) {
      dimensions.forEach(it -> out.put("[" + it.lower() + ":" + it.upper() + "]"));
      out.putByte('=');
    }
    try {
      dimension(dimensions, array.elements().iterator(), out);
    } finally {
      element.clear();
    }
  }

  /** Writes the first of these dimensions, taking as many values as it holds. */
  private void dimension(
      List<ArrayValue.Dimension> dimensions, Iterator<@Nullable Object> values, ByteOutput out) {
    out.putByte('{');
    for (int i = 0; !dimensions.isEmpty() && i < dimensions.get(0).length(); i++) {
      if (i > 0) {
        out.putByte(delimiter);
      }
      if (dimensions.size() > 1) {
        dimension(dimensions.subList(1, dimensions.size()), values, out);
        continue;
      }
      Object value = values.next();
      if (value == null) {
        out.put("NULL");
      } else {
        elements.writeObject(value, element);
        moveElement(out);
      }
    }
    out.putByte('}');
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
        reader.write(elements, element);
        moveElement(out);
      } else if (depth < MAX_DIMENSIONS) {
        dimensions = array(reader, depth + 1, out);
      } else {
        throw tooManyDimensions();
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

  /** Moves the element that has just been encoded into the literal. */
  private void moveElement(ByteOutput out) {
    out.countRemovedNuls(element.removedNuls());
    String literal = elements.toLiteral(element.array(), element.length());
    element.clear();
    out.put('"' + literal.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
    if (out.length() > MAX_ROW_BYTES) {
      throw badShape("is over " + (MAX_ROW_BYTES >> 20) + " MiB when written out");
    }
  }

  private static BadValueException tooManyDimensions() {
    return badShape("has more than " + MAX_DIMENSIONS + " dimensions");
  }

  private static BadValueException badShape(String flaw) {
    return new BadValueException(
        "the array " + flaw, "Make the target column jsonb and run again.");
  }
}
