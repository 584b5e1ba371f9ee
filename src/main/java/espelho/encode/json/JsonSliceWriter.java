package espelho.encode.json;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes one JSON value and its {@link JsonSlice}s together, so that a message in another encoding
 * need not be parsed as well. Text is copied unchecked, as it is from a JSON message: the encoder
 * refuses invalid UTF-8. Not thread-safe.
 */
public final class JsonSliceWriter {
  /** An object's field, whose name is quoted only once. */
  public record Name(String text, byte[] quoted) {
    public static Name of(String text) {
      JsonSliceWriter quoting = new JsonSliceWriter();
      quoting.string(text);
      return new Name(text, quoting.out.toByteArray());
    }
  }

  /** An object or array that has not ended. {@code children} is null below the eager levels. */
  private record Open(
      int start, JsonToken token, String name, @Nullable List<JsonSlice> children) {}

  private static final byte[] NOT_YET = {};

  private final ByteOutput out = new ByteOutput();
  private final List<Open> open = new ArrayList<>();
  private JsonSlice last = JsonSlice.MISSING;
  private String name = "";
  private boolean needsComma;

  /** Whether what has been written so far is more than a JSON message may be. */
  public boolean isOverLimit() {
    return open.size() > JsonReader.MAX_DEPTH || out.length() > JsonReader.MAX_MESSAGE_BYTES;
  }

  public void beginObject() {
    begin(JsonToken.START_OBJECT, '{');
  }

  public void beginArray() {
    begin(JsonToken.START_ARRAY, '[');
  }

  /** Ends the innermost object or array. */
  public void end() {
    Open ended = open.remove(open.size() - 1);
    out.putByte(ended.token == JsonToken.START_OBJECT ? '}' : ']');
    name = ended.name;
    add(ended.start, ended.token, ended.children);
  }

  /** Begins a field; one value must follow. */
  public void field(Name field) {
    separate();
    out.put(field.quoted);
    out.putByte(':');
    name = field.text;
  }

  public void string(String text) {
    byte[] utf8 = Utf8.encode(text);
    string(utf8, 0, utf8.length);
  }

  public void string(byte[] utf8, int from, int to) {
    int start = separate();
    out.putByte('"');
    for (int at = from; at < to; at++) {
      int plainEnd = Utf8.endOfPlainText(utf8, at, to);
      out.put(utf8, at, plainEnd);
      at = plainEnd;
      if (at < to) {
        escape(utf8[at]);
      }
    }
    out.putByte('"');
    add(start, JsonToken.VALUE_STRING, null);
  }

  public void integer(long value) {
    literal(JsonToken.VALUE_NUMBER_INT, Long.toString(value));
  }

  /** A finite number, in JSON's notation. */
  public void decimal(String digits) {
    literal(JsonToken.VALUE_NUMBER_FLOAT, digits);
  }

  public void bool(boolean value) {
    literal(value ? JsonToken.VALUE_TRUE : JsonToken.VALUE_FALSE, String.valueOf(value));
  }

  public void nullValue() {
    literal(JsonToken.VALUE_NULL, "null");
  }

  public void copy(JsonSlice value) {
    int start = separate();
    out.put(value.toBytes());
    add(start, value.token(), null);
  }

  /** Returns the value that has been written. */
  public JsonSlice finish() {
    last.attachTo(out.toByteArray());
    return last;
  }

  /** Makes the writer ready for another value, also after one that broke off. */
  public void clear() {
    out.clear();
    open.clear();
    last = JsonSlice.MISSING;
    name = "";
    needsComma = false;
  }

  private void escape(byte character) {
    int shortForm = "\"\\\b\f\n\r\t".indexOf(character);
    out.putByte('\\');
    if (shortForm >= 0) {
      out.putByte("\"\\bfnrt".charAt(shortForm));
    } else {
      out.put("u00" + HexFormat.of().toHexDigits(character));
    }
  }

  private void begin(JsonToken token, char bracket) {
    boolean eager = open.size() < JsonSlice.EAGER_LEVELS;
    open.add(new Open(separate(), token, name, eager ? new ArrayList<>() : null));
    out.putByte(bracket);
    name = "";
  }

  private void literal(JsonToken token, String text) {
    int start = separate();
    out.put(text);
    add(start, token, null);
  }

  /** Returns the index at which the next field or value starts. */
  private int separate() {
    if (needsComma) {
      out.putByte(',');
      needsComma = false;
    }
    return out.length();
  }

  private void add(int start, JsonToken token, @Nullable List<JsonSlice> children) {
    last = new JsonSlice(NOT_YET, start, out.length(), token, name, children);
    List<JsonSlice> siblings = open.isEmpty() ? null : open.get(open.size() - 1).children;
    if (siblings != null) {
      siblings.add(last);
    }
    name = "";
    needsComma = true;
  }
}
