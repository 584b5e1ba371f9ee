package espelho.encode.value;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.JsonInput;
import espelho.encode.json.JsonText;
import java.util.HexFormat;

/**
 * {@code json} and {@code jsonb}, copied as written. A string is always JSON text: were one that is
 * not stored as a JSON string, a document cut short at the source would pass unnoticed.
 */
final class JsonValueWriter extends ValueWriter {
  private static final int JSONB_VERSION = 1;
  private static final int ESCAPE_BYTES = 6;

  private final boolean binary;
  private final DecimalDigits decimal = new DecimalDigits();

  JsonValueWriter(boolean binary) {
    super("JSON text");
    this.binary = binary;
  }

  @Override
  public void text(byte[] utf8, int from, int to, ByteOutput out) {
    if (binary) {
      out.putByte(JSONB_VERSION);
    }
    int start = out.length();
    Utf8.copyWithoutNuls(utf8, JsonText.start(utf8, from, to), to, out);
    validate(out.array(), start, out.length());
    removeEscapedNuls(start, out);
  }

  @Override
  public void nested(byte[] utf8, int from, int to, ByteOutput out) {
    text(utf8, from, to, out);
  }

  @Override
  public void object(Object value, ByteOutput out) {
    boolean isJson = value instanceof String || value instanceof Number || value instanceof Boolean;
    super.object(isJson ? value : '"' + JavaValueText.text(value) + '"', out);
  }

  private void validate(byte[] utf8, int from, int to) {
    try (JsonInput input = new JsonInput(utf8, from, to)) {
      do {
        JsonToken token = input.next();
        if (token == null || (token.isNumeric() && !input.readNumber(decimal))) {
          throw wrongKind();
        }
        if (binary && token.isNumeric()) {
          decimal.requireWithinNumeric();
        }
      } while (!input.isAtTopLevel());
      input.requireEnd();
    }
  }

  /** Works in place. In valid JSON every backslash begins a whole escape. */
  private static void removeEscapedNuls(int start, ByteOutput out) {
    byte[] json = out.array();
    int kept = start;
    int at = start;
    while (at < out.length()) {
      int unit = escapedUnit(json, at, out.length());
      int size = unit >= 0 ? ESCAPE_BYTES : json[at] == '\\' ? 2 : 1;
      if (unit >= Character.MIN_SURROGATE && unit <= Character.MAX_SURROGATE) {
        int low = escapedUnit(json, at + size, out.length());
        if (!Character.isSurrogatePair((char) unit, (char) low)) {
          throw Utf8.loneSurrogate();
        }
        size += ESCAPE_BYTES;
      }
      if (unit == 0) {
        out.countRemovedNuls(1);
        at += size;
      } else {
        for (int end = at + size; at < end; at++) {
          json[kept++] = json[at];
        }
      }
    }
    out.truncate(kept);
  }

  /** The UTF-16 unit that is written here in hexadecimal, or -1. */
  private static int escapedUnit(byte[] json, int at, int end) {
    return json[at] == '\\' && at + ESCAPE_BYTES <= end && json[at + 1] == 'u'
        ? HexFormat.fromHexDigits(Utf8.decode(json, at + 2, at + ESCAPE_BYTES))
        : -1;
  }

  @Override
  public String literal(byte[] wire, int length) {
    return Utf8.decode(wire, binary ? 1 : 0, length);
  }
}
