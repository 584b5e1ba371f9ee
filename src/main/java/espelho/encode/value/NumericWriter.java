package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import java.nio.ByteBuffer;

/**
 * {@code numeric}: four 16-bit words (group count, the first group's power of 10,000, sign, display
 * scale), then the groups of four digits.
 */
public final class NumericWriter extends NumberWriter {
  private static final int HEADER_BYTES = 8;
  private static final int POSITIVE = 0x0000;
  private static final int NEGATIVE = 0x4000;
  private static final int NAN = 0xc000;
  private static final int INFINITY = 0xd000;
  private static final int MINUS_INFINITY = 0xf000;

  private final boolean constrained;
  private final int precision;
  private final int scale;

  NumericWriter(int modifier) {
    constrained = modifier >= 4;
    precision = (modifier - 4) >> 16;
    scale = scaleOf(modifier);
  }

  /** The scale is a signed 11-bit field. */
  public static int scaleOf(int modifier) {
    return (modifier - 4) << 21 >> 21;
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    if (!decimal.read(utf8, from, to)) {
      header(0, 0, nonFiniteSign(DecimalDigits.nonFinite(utf8, from, to)), 0, out);
      return;
    }
    long shown = constrained ? scale : decimal.writtenScale();
    int displayScale = (int) Math.max(0, Math.min(shown, DecimalDigits.MAX_FRACTION_DIGITS));
    if (decimal.isZero()) {
      header(0, 0, POSITIVE, displayScale, out);
      return;
    }
    requireFit();
    int first = Math.floorDiv((int) decimal.wholeDigits() - 1, 4);
    int last = Math.floorDiv((int) -decimal.fractionDigits(), 4);
    header(
        first - last + 1, first, decimal.hasMinusSign() ? NEGATIVE : POSITIVE, displayScale, out);
    for (int power = first * 4; power >= last * 4; power -= 4) {
      out.putShort(
          decimal.digit(power + 3) * 1000
              + decimal.digit(power + 2) * 100
              + decimal.digit(power + 1) * 10
              + decimal.digit(power));
    }
  }

  private void requireFit() {
    decimal.requireWithinNumeric();
    if (constrained && decimal.wholeDigits() > precision - scale) {
      throw outOfRange();
    }
    if (constrained && decimal.fractionDigits() > scale) {
      throw BadValueException.tooNarrow(
          "the number needs a scale of " + decimal.fractionDigits() + " and would be rounded");
    }
  }

  private int nonFiniteSign(double value) {
    if (value == 0) {
      throw wrongKind();
    } else if (Double.isNaN(value)) {
      return NAN;
    } else if (constrained) {
      throw outOfRange();
    }
    return value > 0 ? INFINITY : MINUS_INFINITY;
  }

  private static void header(int groups, int weight, int sign, int displayScale, ByteOutput out) {
    out.putShort(groups);
    out.putShort(weight);
    out.putShort(sign);
    out.putShort(displayScale);
  }

  /** Omits the display scale, so that 1.0 and 1.00 are the same key. */
  @Override
  public void appendKey(byte[] wire, int from, int to, ByteOutput key) {
    key.put(wire, from + 4, from + 6);
    signedKey(wire, from + 2, from + 4, key);
    for (int at = from + HEADER_BYTES; at < to; at += 2) {
      key.putShort(((wire[at] << 8) | (wire[at + 1] & 0xff)) + 1);
    }
    key.putShort(0);
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    ByteBuffer words = ByteBuffer.wrap(wire);
    int sign = words.getChar(4);
    if (sign >= NAN) {
      return sign == NAN ? "NaN" : sign == INFINITY ? "Infinity" : "-Infinity";
    }
    StringBuilder text = new StringBuilder(sign == NEGATIVE ? "-" : "");
    int groups = words.getChar(0);
    int weight = words.getShort(2);
    for (int power = Math.max(3, weight * 4 + 3); power >= -words.getShort(6); power--) {
      int index = weight - Math.floorDiv(power, 4);
      int group = index >= 0 && index < groups ? words.getShort(HEADER_BYTES + 2 * index) : 0;
      text.append(power == -1 ? "." : "");
      text.append(group / (int) Math.pow(10, Math.floorMod(power, 4)) % 10);
    }
    return text.toString();
  }
}
