package espelho.source.kafka.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import espelho.encode.TableEncoder;
import espelho.encode.json.JsonText;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A JSON value as a range of a message's bytes, so that what is passed on keeps every digit and is
 * never decoded. Jackson's exceptions quote the input, so none leaves this class.
 */
final class JsonSlice {

  /**
   * Enough to reach the columns of a row in an envelope in one pass; the rest is read on demand.
   */
  private static final int EAGER_LEVELS = 3;

  /** Stands for a value that is absent. */
  static final JsonSlice MISSING = new JsonSlice(new byte[0], 0, 0, JsonToken.NOT_AVAILABLE, "");

  private final byte[] bytes;
  private final int from;
  private final JsonToken token;
  private final String name;
  private int to;
  private @Nullable List<JsonSlice> children;

  private JsonSlice(byte[] bytes, int from, int to, JsonToken token, String name) {
    this.bytes = bytes;
    this.from = from;
    this.to = to;
    this.token = token;
    this.name = name;
  }

  /**
   * @param what the part of the message, for a refusal
   */
  static JsonSlice parse(byte[] bytes, String what) {
    return parse(bytes, JsonText.start(bytes, 0, bytes.length), bytes.length, what);
  }

  static JsonSlice parse(byte[] bytes, int from, int to, String what) {
    if (bytes.length > TableEncoder.MAX_MESSAGE_BYTES) {
      throw new BadMessageException(
          "its "
              + what
              + " is over the limit of "
              + (TableEncoder.MAX_MESSAGE_BYTES >> 20)
              + " MiB",
          "Leave the largest column out at its producer.");
    }
    String flaw = "is not one JSON value";
    try (JsonParser parser = JsonText.parser(bytes, from, to)) {
      if (parser.nextToken() != null) {
        JsonSlice value = read(parser, bytes, from, "", EAGER_LEVELS);
        if (parser.nextToken() == null) {
          return value;
        }
      }
    } catch (StreamConstraintsException e) {
      flaw = JsonText.OVER_LIMIT;
    } catch (IOException e) {
      flaw = "is not valid JSON" + JsonText.place(e, from);
    }
    throw new BadMessageException(
        "its " + what + " " + flaw,
        "Correct its producer: Espelho reads JSON in UTF-8, not Avro or Protobuf.");
  }

  /** Bare text, as the JSON string that says the same. */
  static JsonSlice ofText(byte[] utf8) {
    ByteArrayOutputStream quoted = new ByteArrayOutputStream();
    quoted.write('"');
    for (byte b : utf8) {
      if (b >= 0 && b < ' ') {
        throw new BadMessageException(
            "its key or header is binary, not text or JSON", "Read it with a transform plugin.");
      } else if (b == '"' || b == '\\') {
        quoted.write('\\');
      }
      quoted.write(b);
    }
    quoted.write('"');
    return new JsonSlice(quoted.toByteArray(), 0, quoted.size(), JsonToken.VALUE_STRING, "");
  }

  /** Unlike {@code getBytes}, this does not put a question mark for half a surrogate pair. */
  static byte[] utf8(String json) {
    if (!UTF_8.newEncoder().canEncode(json)) {
      throw new BadMessageException(
          "its row holds half of a surrogate pair", "Correct its producer.");
    }
    return json.getBytes(UTF_8);
  }

  private static JsonSlice read(JsonParser parser, byte[] bytes, int base, String name, int levels)
      throws IOException {
    JsonToken token = parser.currentToken();
    int start = base + (int) parser.currentTokenLocation().getByteOffset();
    JsonSlice value = new JsonSlice(bytes, start, start, token, name);
    if (!token.isStructStart()) {
      value.to =
          token == JsonToken.VALUE_STRING
              ? stringEnd(bytes, start)
              : start + parser.getTextLength();
      return value;
    }
    if (levels == 0) {
      parser.skipChildren();
    } else {
      List<JsonSlice> children = new ArrayList<>();
      while (!parser.nextToken().isStructEnd()) {
        String field = "";
        if (token == JsonToken.START_OBJECT) {
          field = parser.currentName();
          parser.nextToken();
        }
        children.add(read(parser, bytes, base, field, levels - 1));
      }
      value.children = children;
    }
    value.to = base + (int) parser.currentTokenLocation().getByteOffset() + 1;
    return value;
  }

  /** A string without an end is refused when the parser moves past it. */
  private static int stringEnd(byte[] bytes, int quote) {
    int at = quote + 1;
    while (at < bytes.length && bytes[at] != '"') {
      at += bytes[at] == '\\' ? 2 : 1;
    }
    return at + 1;
  }

  /** The name that this value has in its object. */
  String name() {
    return name;
  }

  boolean isObject() {
    return token == JsonToken.START_OBJECT;
  }

  boolean isArray() {
    return token == JsonToken.START_ARRAY;
  }

  boolean isString() {
    return token == JsonToken.VALUE_STRING;
  }

  boolean isInteger() {
    return token == JsonToken.VALUE_NUMBER_INT;
  }

  boolean isScalar() {
    return token.isScalarValue() && token != JsonToken.VALUE_NULL;
  }

  boolean exists() {
    return token != JsonToken.NOT_AVAILABLE;
  }

  /** Neither missing nor null. */
  boolean hasValue() {
    return exists() && token != JsonToken.VALUE_NULL;
  }

  int start() {
    return from;
  }

  int length() {
    return to - from;
  }

  /** An object's fields or an array's elements; nothing for other values. */
  List<JsonSlice> children() {
    if (children == null) {
      children = token.isStructStart() ? parse(bytes, from, to, "value").children() : List.of();
    }
    return children;
  }

  JsonSlice get(String field) {
    JsonSlice found = MISSING;
    for (JsonSlice child : isObject() ? children() : List.<JsonSlice>of()) {
      if (child.name.equals(field)) {
        if (found.exists()) {
          throw new BadMessageException(
              "it has the field " + BadMessageException.printable(field) + " twice",
              "Correct its producer.");
        }
        found = child;
      }
    }
    return found;
  }

  JsonSlice at(JsonPointer pointer) {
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
  String text() {
    if (!isString()) {
      return new String(bytes, from, length(), UTF_8);
    }
    String plain = new String(bytes, from + 1, length() - 2, UTF_8);
    if (plain.indexOf('\\') < 0 && plain.indexOf('\ufffd') < 0) {
      return plain;
    }
    try (JsonParser parser = JsonText.parser(bytes, from, to)) {
      return Objects.requireNonNull(parser.nextTextValue());
    } catch (IOException e) {
      throw new BadMessageException(
          "it holds a string that is not valid UTF-8", "Correct its producer.");
    }
  }

  boolean isWrittenAs(JsonSlice other) {
    return Arrays.equals(bytes, from, to, other.bytes, other.from, other.to);
  }

  byte[] toBytes() {
    return Arrays.copyOfRange(bytes, from, to);
  }

  void copyTo(ByteArrayOutputStream out) {
    out.write(bytes, from, length());
  }
}
