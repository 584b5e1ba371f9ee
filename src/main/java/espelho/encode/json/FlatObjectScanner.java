package espelho.encode.json;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import java.util.Arrays;

/**
 * The fast path of {@link JsonRowReader}: finds the fields of an object of scalars with no escapes.
 * Anything else, valid or not, is left to {@link JsonReader}. With Jackson alone, even reusing its
 * parser, the ORDERS benchmark takes an estimated 5 to 15% more CPU to encode.
 */
final class FlatObjectScanner {
  private static final int MAX_FIELDS = 2048;
  private static final int MAX_NAME_BYTES = 256;
  private static final int NO_MATCH = -1;
  private static final byte[] NO_MESSAGE = {};
  private static final byte[] NULL = Utf8.encode("null");
  private static final byte[] TRUE = Utf8.encode("true");
  private static final byte[] FALSE = Utf8.encode("false");

  /**
   * The last field at one index. Its name is cached, as most messages repeat the previous order.
   */
  private final class Field implements JsonValue {
    /** The text from the name's opening quote to its colon. */
    private byte[] label = {};

    private String name = "";
    private int start;
    private int end;

    boolean isAt(byte[] json, int from) {
      return label.length > 0 && Utf8.startsWith(json, from, label);
    }

    boolean readName(byte[] json, int from) {
      int nameEnd = skipString(json, from);
      int colon = nameEnd == NO_MATCH ? json.length : skipSpace(json, nameEnd);
      if (!is(json, colon, ':') || colon - from > MAX_NAME_BYTES) {
        return false;
      }
      label = Arrays.copyOfRange(json, from, colon + 1);
      name = Utf8.decode(json, from + 1, nameEnd - 1);
      return true;
    }

    @Override
    public boolean isNull() {
      return message[start] == 'n';
    }

    @Override
    public void write(ValueSink sink, ByteOutput out) {
      switch (message[start]) {
        case '"' -> sink.writeText(message, start + 1, end - 1, out);
        case 't', 'f' -> sink.writeBoolean(message[start] == 't', out);
        default -> sink.writeNumber(message, start, end, out);
      }
    }
  }

  private byte[] message = NO_MESSAGE;
  private Field[] fields = {};
  private int size;

  /** Returns false, having passed on no field, unless the valid UTF-8 text is such an object. */
  boolean read(byte[] json, JsonRowReader.FieldConsumer consumer) {
    if (!scan(json)) {
      return false;
    }
    message = json;
    try {
      for (int index = 0; index < size; index++) {
        consumer.accept(index, fields[index].name, fields[index]);
      }
      return true;
    } finally {
      // Every table has a scanner, so none may retain a large message.
      message = NO_MESSAGE;
    }
  }

  private boolean scan(byte[] json) {
    size = 0;
    int at = skipSpace(json, 0);
    for (char before = '{'; is(json, at, before); before = ',') {
      at = readField(json, skipSpace(json, at + 1));
      if (at == NO_MATCH) {
        return false;
      }
      at = skipSpace(json, at);
    }
    return size > 0 && is(json, at, '}') && skipSpace(json, at + 1) == json.length;
  }

  private int readField(byte[] json, int from) {
    if (size == MAX_FIELDS) {
      return NO_MATCH;
    } else if (size == fields.length) {
      fields = Arrays.copyOf(fields, size + 1);
      fields[size] = new Field();
    }
    Field field = fields[size++];
    if (!field.isAt(json, from) && !field.readName(json, from)) {
      return NO_MATCH;
    }
    field.start = skipSpace(json, from + field.label.length);
    field.end = field.start == json.length ? NO_MATCH : skipValue(json, field.start);
    return field.end;
  }

  private static int skipValue(byte[] json, int from) {
    return switch (json[from]) {
      case '"' -> skipString(json, from);
      case 'n' -> skipWord(json, from, NULL);
      case 't' -> skipWord(json, from, TRUE);
      case 'f' -> skipWord(json, from, FALSE);
      default -> skipNumber(json, from);
    };
  }

  private static int skipString(byte[] json, int from) {
    if (!is(json, from, '"')) {
      return NO_MATCH;
    }
    int end = Utf8.endOfPlainText(json, from + 1, json.length);
    return is(json, end, '"') ? end + 1 : NO_MATCH;
  }

  private static int skipWord(byte[] json, int from, byte[] word) {
    return Utf8.startsWith(json, from, word) ? from + word.length : NO_MATCH;
  }

  private static int skipNumber(byte[] json, int from) {
    int first = is(json, from, '-') ? from + 1 : from;
    int end = is(json, first, '0') ? first + 1 : skipDigits(json, first);
    return end != NO_MATCH && is(json, end, '.') ? skipDigits(json, end + 1) : end;
  }

  private static int skipDigits(byte[] json, int from) {
    int at = from;
    while (at < json.length && json[at] >= '0' && json[at] <= '9') {
      at++;
    }
    return at == from ? NO_MATCH : at;
  }

  private static int skipSpace(byte[] json, int from) {
    return is(json, from, ' ') ? Utf8.trimmedStart(json, from, json.length) : from;
  }

  private static boolean is(byte[] json, int at, char wanted) {
    return at < json.length && json[at] == wanted;
  }
}
