package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.model.ColumnType;
import espelho.model.WireType;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.UUID;

/**
 * Writes values of one target type in its wire format, or throws a {@link BadValueException}.
 * Values arrive as ranges of valid UTF-8, so that a message's bytes are copied once. Not for
 * concurrent use.
 */
public abstract class ValueWriter {
  private static final byte[] TRUE = Utf8.encode("true");
  private static final byte[] FALSE = Utf8.encode("false");

  private final String expected;

  ValueWriter(String expected) {
    this.expected = expected;
  }

  public static ValueWriter of(ColumnType type, ZoneId sourceTimeZone) {
    WireType wire = type.wireType();
    return switch (wire) {
      case BOOL -> new BooleanWriter();
      case INT2 -> new IntegerWriter(Short.BYTES);
      case INT4 -> new IntegerWriter(Integer.BYTES);
      case INT8 -> new IntegerWriter(Long.BYTES);
      case FLOAT4, FLOAT8 -> new FloatWriter(wire == WireType.FLOAT4);
      case NUMERIC -> new NumericWriter(type.modifier());
      case TEXT -> new TextWriter(type);
      case BYTEA -> new ByteaWriter();
      case UUID -> new UuidWriter();
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ -> new TemporalWriter(type, sourceTimeZone);
      case JSON, JSONB -> new JsonValueWriter(wire == WireType.JSONB);
      case LITERAL -> {
        ColumnType element = type.element();
        if (element != null) {
          yield new ArrayWriter(element, of(element, sourceTimeZone));
        }
        yield type.name().equals("timetz")
            ? new TemporalWriter(type, sourceTimeZone)
            : new LiteralWriter(type);
      }
    };
  }

  /** The contents of a string. */
  public abstract void text(byte[] utf8, int from, int to, ByteOutput out);

  /** A number, as its digits were written. */
  public void number(byte[] utf8, int from, int to, ByteOutput out) {
    text(utf8, from, to, out);
  }

  public void bool(boolean value, ByteOutput out) {
    byte[] word = value ? TRUE : FALSE;
    text(word, 0, word.length, out);
  }

  /** A JSON object or array, as it was written. */
  public void nested(byte[] utf8, int from, int to, ByteOutput out) {
    throw wrongKind();
  }

  /** A Java value, which goes the way of its JSON form unless a subclass has a shorter one. */
  public void object(Object value, ByteOutput out) {
    if (value instanceof Boolean flag) {
      bool(flag, out);
    } else if (value instanceof Number number) {
      byte[] digits = JavaValueText.text(number).getBytes(StandardCharsets.US_ASCII);
      number(digits, 0, digits.length, out);
    } else {
      byte[] utf8 = Utf8.encode(JavaValueText.text(value));
      text(utf8, 0, utf8.length, out);
    }
  }

  /**
   * Appends a written value to a key: the same bytes for values that PostgreSQL holds equal, and
   * self-delimiting, so that the parts of a composite key cannot run into each other.
   */
  public void key(byte[] wire, int from, int to, ByteOutput key) {
    key.putInt(to - from);
    key.put(wire, from, to);
  }

  /** A written value in the type's input syntax, which is how an array holds it. */
  public String literal(byte[] wire, int length) {
    return Utf8.decode(wire, 0, length);
  }

  final BadValueException wrongKind() {
    return BadValueException.notA(expected);
  }

  /** With its sign bit flipped, a two's complement number sorts as its bytes do. */
  static void signedKey(byte[] wire, int from, int to, ByteOutput key) {
    key.putByte(wire[from] ^ 0x80);
    key.put(wire, from + 1, to);
  }
}
