package espelho.config;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;

/** Suggests the known name that a mistyped one was probably meant to be. */
public final class SpellingSuggestion {
  private static final int COMPARED_CHARACTERS = 64;

  private SpellingSuggestion() {}

  /** The nearest name, if it is close. */
  public static Optional<String> closeTo(String written, Collection<String> known) {
    return known.isEmpty()
        ? Optional.empty()
        : Optional.of(nearest(written, known)).filter(name -> isClose(written, name));
  }

  public static String nearest(String written, Collection<String> known) {
    return Collections.min(
        known,
        Comparator.comparing((String key) -> !isClose(written, key))
            .thenComparingInt(key -> distance(normalize(written), normalize(key))));
  }

  /** Within two edits, or one name contains the other, as {@code username} does {@code user}. */
  public static boolean isClose(String written, String key) {
    String a = normalize(written);
    String b = normalize(key);
    return distance(a, b) <= 2 || (a.length() > 3 && (a.contains(b) || b.contains(a)));
  }

  private static String normalize(String key) {
    String start = key.substring(0, Math.min(key.length(), COMPARED_CHARACTERS));
    return start.toLowerCase(Locale.ROOT).replaceAll("[-_. ]", "");
  }

  /** Levenshtein distance, with a swap of adjacent characters counted as one edit. */
  private static int distance(String a, String b) {
    int[][] edits = new int[a.length() + 1][b.length() + 1];
    for (int i = 0; i <= a.length(); i++) {
      for (int j = 0; j <= b.length(); j++) {
        if (i == 0 || j == 0) {
          edits[i][j] = i + j;
          continue;
        }
        int replace = edits[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        edits[i][j] = Math.min(replace, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
        boolean maySwap = i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2);
        if (maySwap && a.charAt(i - 2) == b.charAt(j - 1)) {
          edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
        }
      }
    }
    return edits[a.length()][b.length()];
  }
}
