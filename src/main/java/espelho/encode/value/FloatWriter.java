package espelho.encode.value;

import com.fasterxml.jackson.core.io.NumberInput;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.nio.ByteBuffer;

/** {@code real} and {@code double precision}: the nearest value, as PostgreSQL reads the text. */
final class FloatWriter extends NumberWriter {
  private final boolean single;
  private final boolean inKey;

  FloatWriter(boolean single, boolean inKey) {
    this.single = single;
    this.inKey = inKey;
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    double value;
    if (decimal.read(utf8, from, to)) {
      String text = Utf8.decode(utf8, from, to).trim();
      value = single ? NumberInput.parseFloat(text, true) : NumberInput.parseDouble(text, true);
      if (Double.isInfinite(value) || (value == 0 && !decimal.isZero())) {
        throw outOfRange();
      }
      if (inKey && RoundingCheck.isInexact(text, single) && !isPrintOf(value, text)) {
        throw couldMerge();
      }
    } else {
      value = DecimalDigits.nonFinite(utf8, from, to);
      if (value == 0) {
        throw wrongKind();
      }
    }
    write(value, out);
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    if (single ? value instanceof Float : value instanceof Double) {
      write(((Number) value).doubleValue(), out);
    } else if (inKey
        && (value instanceof BigDecimal || value instanceof Long || value instanceof Integer)
        && RoundingCheck.isInexact(value.toString(), single)) {
      // An exact number is no print of a float, however much it looks like one.
      throw couldMerge();
    } else {
      super.writeObject(value, out);
    }
  }

  private static BadValueException couldMerge() {
    return new BadValueException(
        "the key has more digits than the type keeps, and rounding it could merge two rows",
        "Make the target column numeric and run again.");
  }

  /** Whether the text is the float to that many digits, as C's {@code %.17g} would print it. */
  private static boolean isPrintOf(double value, String text) {
    BigDecimal given = new BigDecimal(text);
    MathContext digits = new MathContext(given.precision(), RoundingMode.HALF_EVEN);
    return new BigDecimal(value).round(digits).compareTo(given) == 0;
  }

  private void write(double value, ByteOutput out) {
    if (single) {
      out.putInt(Float.floatToIntBits((float) value));
    } else {
      out.putLong(Double.doubleToLongBits(value));
    }
  }

  @Override
  public void appendKey(byte[] wire, int from, int to, ByteOutput key) {
    // Adding zero turns -0 into 0.
    long bits = Double.doubleToLongBits(read(wire, from) + 0.0);
    key.putLong(bits < 0 ? ~bits : bits ^ Long.MIN_VALUE);
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    return Double.toString(read(wire, 0));
  }

  private double read(byte[] wire, int at) {
    ByteBuffer bytes = ByteBuffer.wrap(wire);
    return single ? bytes.getFloat(at) : bytes.getDouble(at);
  }
}
