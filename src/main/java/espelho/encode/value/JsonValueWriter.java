package espelho.encode.value;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.JsonReader;
import java.util.HexFormat;

/**
 * {@code json} and {@code jsonb}, copied as written. A string must contain JSON text: if other
 * strings were stored as JSON strings, a document truncated at the source would go unnoticed.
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
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    if (binary) {
      out.putByte(JSONB_VERSION);
    }
    int start = out.length();
    Utf8.copyWithoutNuls(utf8, JsonReader.skipByteOrderMark(utf8, from, to), to, out);
    validate(out.array(), start, out.length());
    removeEscapedNuls(start, out);
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    boolean isJson = value instanceof String || value instanceof Number || value instanceof Boolean;
    super.writeObject(isJson ? value : '"' + JavaValueText.text(value) + '"', out);
  }

  private void validate(byte[] utf8, int from, int to) {
    try (JsonReader reader = new JsonReader(utf8, from, to)) {
      do {
        JsonToken token = reader.next();
        if (token == null
            || (token.isNumeric()
                && !decimal.read(
                    utf8, reader.tokenStart(), reader.literalEnd(reader.tokenStart())))) {
          throw wrongKind();
        }
        if (binary && token.isNumeric()) {
          decimal.requireWithinNumeric();
        }
      } while (!reader.isAtTopLevel());
      reader.requireEnd();
    }
  }

  /** Works in place, and rejects unpaired surrogates. Each backslash starts an escape. */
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

  /** The UTF-16 code unit of the Unicode escape at this index, or -1 if there is none. */
  private static int escapedUnit(byte[] json, int at, int end) {
    return json[at] == '\\' && at + ESCAPE_BYTES <= end && json[at + 1] == 'u'
        ? HexFormat.fromHexDigits(Utf8.decode(json, at + 2, at + ESCAPE_BYTES))
        : -1;
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    return Utf8.decode(wire, binary ? 1 : 0, length);
  }
}
