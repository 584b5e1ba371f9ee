package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.model.ColumnType;
import espelho.model.IdentifierNames;
import java.util.regex.Pattern;

/**
 * Any type without a binary writer: the text is sent for PostgreSQL to parse. Types whose parser
 * silently truncates or rounds are checked first.
 */
final class TextFallbackWriter extends ValueWriter {

  static final int MONEY_DECIMALS = 2;
  static final int MICROSECOND_DIGITS = 6;
  static final Pattern SECONDS_FRACTION =
      Pattern.compile("(?<=:\\d\\d\\.)\\d++|(?<=\\.)\\d++(?= ?[sS])");

  private final ColumnType type;

  TextFallbackWriter(ColumnType type) {
    super("text");
    this.type = type;
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    int start = out.length();
    Utf8.copyWithoutNuls(utf8, from, to, out);
    switch (type.name()) {
      case "name" -> requireAtMost(IdentifierNames.POSTGRES_MAX_BYTES, out.length() - start);
      case "char" -> requireAtMost(1, out.length() - start);
      case "money" -> out.put(money(removeText(start, out)));
      case "interval" -> out.put(interval(removeText(start, out)));
      default -> {}
    }
  }

  @Override
  public void writeBoolean(boolean value, ByteOutput out) {
    if (type.name().equals("bit") || type.name().equals("varbit")) {
      out.putByte(value ? '1' : '0');
    } else {
      super.writeBoolean(value, out);
    }
  }

  private static String removeText(int start, ByteOutput out) {
    String text = Utf8.decode(out.array(), start, out.length());
    out.truncate(start);
    return text;
  }

  private static void requireAtMost(int limit, int bytes) {
    if (bytes > limit) {
      throw BadValueException.tooNarrow("the text is too long, at " + bytes + " bytes");
    }
  }

  private static String money(String text) {
    DecimalDigits decimal = new DecimalDigits();
    byte[] utf8 = Utf8.encode(text);
    if (!decimal.read(utf8, 0, utf8.length)) {
      throw BadValueException.wrongKind("a number");
    }
    if (decimal.fractionDigits() > MONEY_DECIMALS || decimal.wholeDigits() > 17) {
      throw new BadValueException(
          "the amount has more digits than the type keeps",
          "Make the target column numeric and run again.");
    }
    StringBuilder plain = new StringBuilder(decimal.hasMinusSign() ? "-0" : "0");
    for (int power = (int) Math.max(decimal.wholeDigits() - 1, 0);
        power >= -MONEY_DECIMALS;
        power--) {
      plain.append(power == -1 ? "." : "").append(decimal.digit(power));
    }
    return plain.toString();
  }

  private String interval(String text) {
    int kept = RoundingCheck.secondsPrecision(type.modifier());
    return SECONDS_FRACTION
        .matcher(text)
        .replaceAll(
            fraction -> {
              String digits = fraction.group();
              String cut = digits.substring(0, Math.min(digits.length(), MICROSECOND_DIGITS));
              if (cut.chars().skip(kept).anyMatch(digit -> digit != '0')) {
                throw BadValueException.tooNarrow(
                    "the time has more fractional digits than the type keeps");
              }
              return cut;
            });
  }
}
