package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.JsonValue;
import espelho.model.ColumnType;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.List;
import java.util.UUID;

/**
 * Writes values of one target type in its wire format, or throws a {@link BadValueException}.
 * Values arrive as ranges of valid UTF-8, so that a message's bytes are copied only once. Not
 * thread-safe.
 */
public abstract class ValueWriter implements JsonValue.ValueSink {
  private static final byte[] TRUE = Utf8.encode("true");
  private static final byte[] FALSE = Utf8.encode("false");

  private final String expected;

  ValueWriter(String expected) {
    this.expected = expected;
  }

  public static ValueWriter of(ColumnType type, ZoneId sourceTimeZone) {
    return of(type, sourceTimeZone, false);
  }

  /** A key column's writer also refuses a value that it would turn into another row's. */
  private static ValueWriter of(ColumnType type, ZoneId sourceTimeZone, boolean inKey) {
    WireType wire = type.wireType();
    return switch (wire) {
      case BOOL -> new BooleanWriter();
      case INT2 -> new IntegerWriter(Short.BYTES);
      case INT4 -> new IntegerWriter(Integer.BYTES);
      case INT8 -> new IntegerWriter(Long.BYTES);
      case FLOAT4, FLOAT8 -> new FloatWriter(wire == WireType.FLOAT4, inKey);
      case NUMERIC -> new NumericWriter(type.modifier());
      case TEXT -> new TextWriter(type);
      case BYTEA -> new ByteaWriter();
      case UUID -> new UuidWriter();
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ -> new TemporalWriter(type, sourceTimeZone, inKey);
      case JSON, JSONB -> new JsonValueWriter(wire == WireType.JSONB);
      case LITERAL -> {
        ColumnType element = type.element();
        if (element != null) {
          yield new ArrayWriter(element, of(element, sourceTimeZone));
        }
        yield switch (type.name()) {
          case "timetz" -> new TemporalWriter(type, sourceTimeZone, inKey);
          case "hstore" -> new HstoreWriter();
          default -> new TextFallbackWriter(type);
        };
      }
    };
  }

  /** The writers of these columns, in their order. */
  public static ValueWriter[] of(
      List<TargetColumn> columns, List<TargetColumn> key, ZoneId sourceTimeZone) {
    return columns.stream()
        .map(each -> of(each.type(), sourceTimeZone, key.contains(each)))
        .toArray(ValueWriter[]::new);
  }

  @Override
  public void writeNumber(byte[] utf8, int from, int to, ByteOutput out) {
    writeText(utf8, from, to, out);
  }

  @Override
  public void writeBoolean(boolean value, ByteOutput out) {
    byte[] word = value ? TRUE : FALSE;
    writeText(word, 0, word.length, out);
  }

  /** Writes a Java value by way of its JSON form. Subclasses add direct conversions. */
  public void writeObject(Object value, ByteOutput out) {
    if (value instanceof Boolean flag) {
      writeBoolean(flag, out);
    } else if (value instanceof Number number) {
      byte[] digits = JavaValueText.text(number).getBytes(StandardCharsets.US_ASCII);
      writeNumber(digits, 0, digits.length, out);
    } else {
      byte[] utf8 = Utf8.encode(JavaValueText.text(value));
      writeText(utf8, 0, utf8.length, out);
    }
  }

  /**
   * Appends an encoded value to a canonical key. Values that are equal in PostgreSQL give the same
   * bytes, which are self-delimiting so that the parts of a composite key cannot be confused.
   */
  public void appendKey(byte[] wire, int from, int to, ByteOutput key) {
    key.putInt(to - from);
    key.put(wire, from, to);
  }

  /** Formats an encoded value in the type's input syntax, as needed in an array literal. */
  public String toLiteral(byte[] wire, int length) {
    return Utf8.decode(wire, 0, length);
  }

  final BadValueException wrongKind() {
    return BadValueException.wrongKind(expected);
  }

  /** Flips the sign bit, so that two's complement numbers sort in byte order. */
  static void signedKey(byte[] wire, int from, int to, ByteOutput key) {
    key.putByte(wire[from] ^ 0x80);
    key.put(wire, from + 1, to);
  }
}
