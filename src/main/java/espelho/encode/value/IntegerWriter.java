package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import java.math.BigInteger;

/** {@code smallint}, {@code integer} and {@code bigint}. */
final class IntegerWriter extends NumberWriter {
  private static final int MAX_DIGITS = 19;

  private final int width;

  IntegerWriter(int width) {
    this.width = width;
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    long value = 0;
    int at = from;
    while (at < to && utf8[at] >= '0' && utf8[at] <= '9') {
      value = value * 10 + utf8[at++] - '0';
    }
    boolean plain = at == to && to > from && to - from < MAX_DIGITS;
    write(plain ? value : parseAnyNotation(utf8, from, to), out);
  }

  private long parseAnyNotation(byte[] utf8, int from, int to) {
    if (!decimal.read(utf8, from, to)) {
      throw wrongKind();
    }
    if (decimal.fractionDigits() > 0) {
      throw new BadValueException(
          "the number has a fraction", "Make the target column numeric and run again.");
    }
    if (decimal.wholeDigits() > MAX_DIGITS) {
      throw outOfRange();
    }
    long unsigned = 0;
    for (int power = (int) decimal.wholeDigits() - 1; power >= 0; power--) {
      unsigned = unsigned * 10 + decimal.digit(power);
    }
    if (unsigned < 0 && !(decimal.hasMinusSign() && unsigned == Long.MIN_VALUE)) {
      throw outOfRange();
    }
    return decimal.hasMinusSign() ? -unsigned : unsigned;
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    if (value instanceof Integer || value instanceof Long || value instanceof Short) {
      write(((Number) value).longValue(), out);
    } else {
      super.writeObject(value, out);
    }
  }

  private void write(long value, ByteOutput out) {
    if (width == Long.BYTES) {
      out.putLong(value);
    } else if (width == Integer.BYTES && value == (int) value) {
      out.putInt((int) value);
    } else if (value == (short) value) {
      out.putShort((int) value);
    } else {
      throw outOfRange();
    }
  }

  @Override
  public void appendKey(byte[] wire, int from, int to, ByteOutput key) {
    signedKey(wire, from, to, key);
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    return new BigInteger(wire, 0, length).toString();
  }
}
