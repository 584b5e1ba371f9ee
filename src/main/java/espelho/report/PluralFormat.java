package espelho.report;

import java.util.Locale;

/** Formats a count with its noun, as in "1 table" and "1,200 rows". */
public final class PluralFormat {
  private PluralFormat() {}

  public static String count(long number, String noun) {
    return count(number, noun, noun + "s");
  }

  public static String count(long number, String singular, String plural) {
    return String.format(Locale.ROOT, "%,d %s", number, number == 1 ? singular : plural);
  }
}
