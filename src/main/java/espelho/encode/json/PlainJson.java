package espelho.encode.json;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.encode.value.ValueWriter;
import java.util.Arrays;

/**
 * Finds the fields of the usual message: an object of scalars, with no escapes. Starting a parser
 * for each message costs more than reading it. Whatever this does not accept, valid or not, is left
 * to {@link JsonInput}.
 */
public final class PlainJson {
  private static final int MAX_FIELDS = 2048;
  private static final int MAX_NAME_BYTES = 256;
  private static final int NO_MATCH = -1;
  private static final byte[] NULL = Utf8.encode("null");
  private static final byte[] TRUE = Utf8.encode("true");
  private static final byte[] FALSE = Utf8.encode("false");

  /** The last field seen at one index. Most messages spell their names as the one before did. */
  public static final class Field {
    private byte[] spelling = {};
    private String name = "";
    private int start;
    private int end;

    public String name() {
      return name;
    }

    public boolean isNull(byte[] json) {
      return json[start] == 'n';
    }

    public void write(byte[] json, ValueWriter writer, ByteOutput out) {
      switch (json[start]) {
        case '"' -> writer.text(json, start + 1, end - 1, out);
        case 't', 'f' -> writer.bool(json[start] == 't', out);
        default -> writer.number(json, start, end, out);
      }
    }
  }

  private Field[] fields = {};
  private int size;

  public int size() {
    return size;
  }

  public Field field(int index) {
    return fields[index];
  }

  /** Whether the text, which is valid UTF-8, is such an object. */
  public boolean read(byte[] json) {
    size = 0;
    int at = pastSpace(json, 0);
    for (char before = '{'; is(json, at, before); before = ',') {
      at = readField(json, pastSpace(json, at + 1));
      if (at == NO_MATCH) {
        return false;
      }
      at = pastSpace(json, at);
    }
    return size > 0 && is(json, at, '}') && pastSpace(json, at + 1) == json.length;
  }

  private int readField(byte[] json, int from) {
    int nameEnd = pastString(json, from);
    if (nameEnd == NO_MATCH || nameEnd - from > MAX_NAME_BYTES || size == MAX_FIELDS) {
      return NO_MATCH;
    }
    int colon = pastSpace(json, nameEnd);
    if (!is(json, colon, ':')) {
      return NO_MATCH;
    }
    if (size == fields.length) {
      fields = Arrays.copyOf(fields, size + 1);
      fields[size] = new Field();
    }
    Field field = fields[size++];
    if (!Arrays.equals(json, from, nameEnd, field.spelling, 0, field.spelling.length)) {
      field.spelling = Arrays.copyOfRange(json, from, nameEnd);
      field.name = Utf8.decode(json, from + 1, nameEnd - 1);
    }
    field.start = pastSpace(json, colon + 1);
    field.end = field.start == json.length ? NO_MATCH : pastValue(json, field.start);
    return field.end;
  }

  private static int pastValue(byte[] json, int from) {
    return switch (json[from]) {
      case '"' -> pastString(json, from);
      case 'n' -> pastWord(json, from, NULL);
      case 't' -> pastWord(json, from, TRUE);
      case 'f' -> pastWord(json, from, FALSE);
      default -> pastNumber(json, from);
    };
  }

  private static int pastString(byte[] json, int from) {
    if (!is(json, from, '"')) {
      return NO_MATCH;
    }
    int end = Utf8.endOfPlainText(json, from + 1, json.length);
    return is(json, end, '"') ? end + 1 : NO_MATCH;
  }

  private static int pastWord(byte[] json, int from, byte[] word) {
    int end = Math.min(json.length, from + word.length);
    return Arrays.equals(json, from, end, word, 0, word.length) ? end : NO_MATCH;
  }

  private static int pastNumber(byte[] json, int from) {
    int first = is(json, from, '-') ? from + 1 : from;
    int end = is(json, first, '0') ? first + 1 : pastDigits(json, first);
    return end != NO_MATCH && is(json, end, '.') ? pastDigits(json, end + 1) : end;
  }

  private static int pastDigits(byte[] json, int from) {
    int at = from;
    while (at < json.length && json[at] >= '0' && json[at] <= '9') {
      at++;
    }
    return at == from ? NO_MATCH : at;
  }

  private static int pastSpace(byte[] json, int from) {
    return is(json, from, ' ') ? Utf8.trimmedStart(json, from, json.length) : from;
  }

  private static boolean is(byte[] json, int at, char wanted) {
    return at < json.length && json[at] == wanted;
  }
}
