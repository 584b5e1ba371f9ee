package espelho.encode.value;

import com.fasterxml.jackson.core.io.NumberInput;
import com.fasterxml.jackson.core.io.NumberOutput;
import espelho.encode.bytes.Utf8;
import espelho.model.ColumnType;
import espelho.model.IdentifierNames;
import java.math.BigDecimal;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Detects text that PostgreSQL would silently round or truncate when parsing it as a given type.
 * Text that PostgreSQL would reject passes, since the server's error is more informative.
 */
public final class RoundingCheck {
  private static final Pattern OFFSET = Pattern.compile(":\\d\\d(\\.\\d++)? ?[+-][0:]*+[1-9]");
  private static final Pattern TIME_OF_DAY = Pattern.compile("\\d[T ][0:.]*+[1-9]");
  private static final Pattern DATE = Pattern.compile("\\d-\\d\\d-\\d");
  private static final Pattern ELEMENT =
      Pattern.compile("\"((?:[^\"\\\\]++|\\\\.)*+)\"|[^{},\"]++", Pattern.DOTALL);
  private static final Pattern ESCAPE = Pattern.compile("\\\\(.)", Pattern.DOTALL);

  private RoundingCheck() {}

  /** A test for lossy text; empty if the type stores exactly everything that it accepts. */
  public static Optional<Predicate<String>> of(ColumnType type) {
    ColumnType element = type.element();
    if (element != null) {
      return of(element).map(rounds -> array -> anyElement(array, rounds));
    }
    int modifier = type.modifier();
    Predicate<String> fraction = text -> hasFinerSeconds(text, secondsPrecision(modifier));
    return Optional.ofNullable(
        switch (type.name()) {
          case "numeric" ->
              modifier < 4 ? null : text -> exceedsScale(text, NumericWriter.scaleOf(modifier));
          case "money" -> text -> exceedsScale(text, TextFallbackWriter.MONEY_DECIMALS);
          case "float4" -> text -> isInexact(text, true);
          case "float8" -> text -> isInexact(text, false);
          case "varchar" -> modifier < 4 ? null : text -> losesBlanks(text, modifier - 4);
          case "name" -> text -> Utf8.encode(text).length > IdentifierNames.POSTGRES_MAX_BYTES;
          case "char" -> text -> Utf8.encode(text).length > 1;
          case "timestamptz", "interval" -> fraction;
          case "timestamp" -> fraction.or(OFFSET.asPredicate());
          case "timetz" -> fraction.or(DATE.asPredicate());
          case "time" -> fraction.or(OFFSET.asPredicate()).or(DATE.asPredicate());
          case "date" -> TIME_OF_DAY.asPredicate();
          default -> null;
        });
  }

  /** The precision is the type modifier's low 16 bits, which are 0xffff if none is declared. */
  public static int secondsPrecision(int modifier) {
    return Math.min(modifier & 0xffff, TextFallbackWriter.MICROSECOND_DIGITS);
  }

  private static boolean anyElement(String array, Predicate<String> rounds) {
    // The elements start at the first brace, after any bounds.
    Matcher found = ELEMENT.matcher(array).region(Math.max(0, array.indexOf('{')), array.length());
    while (found.find()) {
      String quoted = found.group(1);
      boolean lossy =
          quoted == null
              ? !found.group().equals("NULL") && rounds.test(found.group())
              : rounds.test(
                  quoted.indexOf('\\') < 0 ? quoted : ESCAPE.matcher(quoted).replaceAll("$1"));
      if (lossy) {
        return true;
      }
    }
    return false;
  }

  private static boolean exceedsScale(String text, int scale) {
    DecimalDigits decimal = new DecimalDigits();
    byte[] utf8 = Utf8.encode(text);
    return decimal.read(utf8, 0, utf8.length)
        && !decimal.isZero()
        && decimal.fractionDigits() > scale;
  }

  /** A number is exact if the nearest float equals it, or prints as it. */
  static boolean isInexact(String text, boolean single) {
    try {
      double nearest =
          single ? NumberInput.parseFloat(text, true) : NumberInput.parseDouble(text, true);
      String asDouble = NumberOutput.toString(nearest, true);
      if (!Double.isFinite(nearest)
          || text.equals(asDouble)
          || text.equals(Double.toString(nearest))) {
        return false;
      }
      BigDecimal given = new BigDecimal(text.trim());
      String printed = single ? NumberOutput.toString((float) nearest, true) : asDouble;
      return given.compareTo(new BigDecimal(printed)) != 0
          && given.compareTo(new BigDecimal(nearest)) != 0;
    } catch (NumberFormatException notANumber) {
      return false;
    }
  }

  private static boolean losesBlanks(String text, int length) {
    return text.endsWith(" ") && text.codePointCount(0, text.length()) > length;
  }

  private static boolean hasFinerSeconds(String text, int precision) {
    return TextFallbackWriter.SECONDS_FRACTION
        .matcher(text)
        .results()
        .anyMatch(digits -> digits.group().chars().skip(precision).anyMatch(digit -> digit != '0'));
  }
}
