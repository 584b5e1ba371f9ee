package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.Utf8;

/**
 * A reusable decimal parser that holds the significant digits and the position of the point. The
 * exponent is never expanded, so {@code 1e999999999} is as cheap as {@code 1}.
 */
final class DecimalDigits {
  /** PostgreSQL's limits for {@code numeric}. */
  static final int MAX_WHOLE_DIGITS = 131_072;

  static final int MAX_FRACTION_DIGITS = 16_383;

  /** Larger exponents are clamped to this one, which is also out of every type's range. */
  private static final long EXPONENT_CEILING = 1L << 40;

  private byte[] digits = new byte[40];
  private int count;
  private long point;
  private long writtenScale;
  private boolean negative;

  /** Parses PostgreSQL's words for NaN and the infinities. Returns zero for any other text. */
  static double nonFinite(byte[] utf8, int from, int to) {
    return switch (Utf8.keyword(utf8, from, to)) {
      case "nan" -> Double.NaN;
      case "infinity", "+infinity", "inf", "+inf" -> Double.POSITIVE_INFINITY;
      case "-infinity", "-inf" -> Double.NEGATIVE_INFINITY;
      default -> 0;
    };
  }

  /** Returns false if the text is not a finite decimal number. */
  boolean read(byte[] utf8, int from, int to) {
    int at = Utf8.trimmedStart(utf8, from, to);
    int end = Utf8.trimmedEnd(utf8, at, to);
    negative = at < end && utf8[at] == '-';
    if (negative || (at < end && utf8[at] == '+')) {
      at++;
    }
    int start = at;
    int dot = -1;
    int first = -1;
    int last = -1;
    for (; at < end; at++) {
      byte b = utf8[at];
      if (b >= '1' && b <= '9') {
        first = first < 0 ? at : first;
        last = at;
      } else if (b == '.' && dot < 0) {
        dot = at;
      } else if (b != '0') {
        break;
      }
    }
    if (at - start == (dot < 0 ? 0 : 1)) {
      return false;
    }
    writtenScale = dot < 0 ? 0 : at - dot - 1;
    int wholeEnd = dot < 0 ? at : dot;
    point = first < wholeEnd ? wholeEnd - first : wholeEnd - first + 1;
    if (at < end && !applyExponent(utf8, at, end)) {
      return false;
    }
    keepDigits(utf8, first, last);
    return true;
  }

  private boolean applyExponent(byte[] utf8, int from, int end) {
    int at = from + 1;
    boolean down = at < end && utf8[at] == '-';
    if (down || (at < end && utf8[at] == '+')) {
      at++;
    }
    if ((utf8[from] != 'e' && utf8[from] != 'E') || at == end) {
      return false;
    }
    long exponent = 0;
    for (; at < end; at++) {
      if (utf8[at] < '0' || utf8[at] > '9') {
        return false;
      }
      exponent = Math.min(exponent * 10 + utf8[at] - '0', EXPONENT_CEILING);
    }
    point += down ? -exponent : exponent;
    writtenScale += down ? exponent : -exponent;
    return true;
  }

  private void keepDigits(byte[] utf8, int first, int last) {
    count = 0;
    if (first < 0) {
      point = 0;
      return;
    }
    if (last - first > MAX_WHOLE_DIGITS + MAX_FRACTION_DIGITS) {
      throw beyondNumeric();
    }
    if (last - first >= digits.length) {
      digits = new byte[last - first + 1];
    }
    for (int at = first; at <= last; at++) {
      if (utf8[at] != '.') {
        digits[count++] = (byte) (utf8[at] - '0');
      }
    }
  }

  void requireWithinNumeric() {
    if (wholeDigits() > MAX_WHOLE_DIGITS || fractionDigits() > MAX_FRACTION_DIGITS) {
      throw beyondNumeric();
    }
  }

  private static BadValueException beyondNumeric() {
    return new BadValueException(
        "the number has more digits than PostgreSQL can hold",
        "Make the target column text and run again.");
  }

  boolean isZero() {
    return count == 0;
  }

  /** True for {@code -0} too. */
  boolean hasMinusSign() {
    return negative;
  }

  /** Digits before the point: 3 for 120, and -2 for 0.001. */
  long wholeDigits() {
    return point;
  }

  /** Digits that are needed after the point: 1 for 2.50, and -2 for 300. */
  long fractionDigits() {
    return count - point;
  }

  /** Digits that were written after the point: 2 for 2.50. */
  long writtenScale() {
    return writtenScale;
  }

  /** The digit at this power of ten. */
  int digit(int power) {
    long index = point - 1 - power;
    return index >= 0 && index < count ? digits[(int) index] : 0;
  }
}
