package espelho.encode.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.BadMessageException;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A JSON value that {@link JsonReader} has found, as a range of the input's bytes. It is copied
 * without being decoded, so it keeps every digit.
 */
public final class JsonSlice {
  /** Reaches the columns of a row in an envelope in one pass. Deeper levels are read on demand. */
  static final int EAGER_LEVELS = 3;

  /** An absent value. */
  public static final JsonSlice MISSING =
      new JsonSlice(new byte[0], 0, 0, JsonToken.NOT_AVAILABLE, "", null);

  private byte[] bytes;
  private final int from;
  private final int to;
  private final JsonToken token;
  private final String name;
  private @Nullable List<JsonSlice> children;

  JsonSlice(
      byte[] bytes,
      int from,
      int to,
      JsonToken token,
      String name,
      @Nullable List<JsonSlice> children) {
    this.bytes = bytes;
    this.from = from;
    this.to = to;
    this.token = token;
    this.name = name;
    this.children = children;
  }

  /** Reads a message's part, such as "key" or "value", or throws {@link BadMessageException}. */
  public static JsonSlice parse(byte[] bytes, String part) {
    return parse(bytes, JsonReader.skipByteOrderMark(bytes, 0, bytes.length), bytes.length, part);
  }

  public static JsonSlice parse(byte[] bytes, int from, int to, String part) {
    if (bytes.length > JsonReader.MAX_MESSAGE_BYTES) {
      throw new BadMessageException(
          "its " + part + " is over the limit of " + (JsonReader.MAX_MESSAGE_BYTES >> 20) + " MiB",
          "Leave the largest column out at its producer.");
    }
    String flaw = "is not one JSON value";
    try (JsonReader reader = new JsonReader(bytes, from, to)) {
      if (reader.next() != null) {
        JsonSlice value = reader.tree("", EAGER_LEVELS);
        if (reader.next() == null) {
          return value;
        }
      }
    } catch (InvalidJsonException e) {
      flaw = e.flaw(from);
    }
    throw new BadMessageException(
        "its " + part + " " + flaw, "Correct its producer, which must write JSON in UTF-8.");
  }

  /** The JSON object in these bytes; {@link #MISSING} if they hold anything else. */
  public static JsonSlice objectOrMissing(byte[] json) {
    try {
      JsonSlice parsed = parse(json, "value");
      return parsed.isObject() ? parsed : MISSING;
    } catch (BadMessageException malformed) {
      return MISSING;
    }
  }

  /** Whether the bytes have no control character. */
  public static boolean isText(byte[] utf8) {
    return IntStream.range(0, utf8.length).noneMatch(at -> utf8[at] >= 0 && utf8[at] < ' ');
  }

  /** Quotes bare text as a JSON string. */
  public static JsonSlice ofText(byte[] utf8) {
    if (!isText(utf8)) {
      throw new BadMessageException(
          "its key or header is binary, not text or JSON", "Read it with a transform plugin.");
    }
    JsonSliceWriter quoted = new JsonSliceWriter();
    quoted.string(utf8, 0, utf8.length);
    return quoted.finish();
  }

  /** Gives a tree that {@link JsonSliceWriter} has built the bytes that it describes. */
  void attachTo(byte[] written) {
    bytes = written;
    if (children != null) {
      children.forEach(child -> child.attachTo(written));
    }
  }

  /** The name that this value has in its object. */
  public String name() {
    return name;
  }

  public boolean isObject() {
    return token == JsonToken.START_OBJECT;
  }

  public boolean isArray() {
    return token == JsonToken.START_ARRAY;
  }

  public boolean isString() {
    return token == JsonToken.VALUE_STRING;
  }

  public boolean isInteger() {
    return token == JsonToken.VALUE_NUMBER_INT;
  }

  public boolean isScalar() {
    return token.isScalarValue() && token != JsonToken.VALUE_NULL;
  }

  public boolean exists() {
    return token != JsonToken.NOT_AVAILABLE;
  }

  JsonToken token() {
    return token;
  }

  /** Neither missing nor null. */
  public boolean hasValue() {
    return exists() && token != JsonToken.VALUE_NULL;
  }

  public int start() {
    return from;
  }

  public int length() {
    return to - from;
  }

  /** An object's fields or an array's elements; nothing for other values. */
  public List<JsonSlice> children() {
    if (children == null) {
      children = token.isStructStart() ? parse(bytes, from, to, "value").children() : List.of();
    }
    return children;
  }

  public JsonSlice get(String field) {
    JsonSlice found = MISSING;
    for (JsonSlice child : isObject() ? children() : List.<JsonSlice>of()) {
      if (child.name.equals(field)) {
        if (found.exists()) {
          throw BadMessageException.byProducer(
              "it has the field " + BadMessageException.printable(field) + " twice");
        }
        found = child;
      }
    }
    return found;
  }

  public JsonSlice at(JsonPointer pointer) {
    if (pointer.matches()) {
      return this;
    }
    int index = pointer.getMatchingIndex();
    JsonSlice child =
        isArray() && index >= 0 && index < children().size()
            ? children().get(index)
            : get(pointer.getMatchingProperty());
    return child.at(pointer.tail());
  }

  /** A string's contents, or any other value as it was written. */
  public String text() {
    if (!isString()) {
      return new String(bytes, from, length(), UTF_8);
    }
    // A parser costs about six times as much, so only escapes and invalid UTF-8 get one.
    String plain = new String(bytes, from + 1, length() - 2, UTF_8);
    if (plain.indexOf('\\') < 0 && plain.indexOf('\ufffd') < 0) {
      return plain;
    }
    try (JsonReader reader = new JsonReader(bytes, from, to)) {
      reader.next();
      return reader.string();
    } catch (InvalidJsonException e) {
      throw BadMessageException.byProducer("it holds a string that is not valid UTF-8");
    }
  }

  public boolean hasSameBytes(JsonSlice other) {
    return Arrays.equals(bytes, from, to, other.bytes, other.from, other.to);
  }

  public byte[] toBytes() {
    return Arrays.copyOfRange(bytes, from, to);
  }

  public void copyTo(ByteArrayOutputStream out) {
    out.write(bytes, from, length());
  }
}
