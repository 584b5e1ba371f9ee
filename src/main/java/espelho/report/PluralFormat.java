package espelho.report;

import java.util.Locale;

/** Formats a count with its noun, as in "1 table" and "1,200 rows". */
public final class PluralFormat {
  private PluralFormat() {}

  public static String count(long number, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
  }
}
