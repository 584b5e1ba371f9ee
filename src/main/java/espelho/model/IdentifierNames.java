package espelho.model;

import java.text.Normalizer;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Matches a name that a user wrote against the names in a catalog. */
public final class IdentifierNames {

  private static final Pattern WORD_BOUNDARY =
      Pattern.compile("(?<=[\\p{Ll}\\p{N}])(?=\\p{Lu})|(?<=\\p{Lu})(?=\\p{Lu}\\p{Ll})|[\\s-]+");

  private IdentifierNames() {}

  /**
   * Returns the items that a name matches. A name in double quotes must match exactly. Otherwise an
   * exact match wins, and without one every case-insensitive match is returned.
   */
  public static <T> List<T> matching(
      String written, Collection<T> items, Function<T, String> nameOf) {
    boolean quoted = written.length() > 2 && written.startsWith("\"") && written.endsWith("\"");
    String name =
        composed(
            quoted ? written.substring(1, written.length() - 1).replace("\"\"", "\"") : written);
    List<T> exact =
        items.stream().filter(item -> composed(nameOf.apply(item)).equals(name)).toList();
    if (quoted || !exact.isEmpty()) {
      return exact;
    }
    return items.stream()
        .filter(item -> composed(nameOf.apply(item)).equalsIgnoreCase(name))
        .toList();
  }

  /** {@code AlbumId}, {@code AlbumID} and {@code Album Id} all give {@code album_id}. */
  public static String snakeCase(String name) {
    return WORD_BOUNDARY.matcher(composed(name)).replaceAll("_").toLowerCase(Locale.ROOT);
  }

  /** Normalizes to NFC, since some editors save an accent as a separate character. */
  private static String composed(String name) {
    return Normalizer.normalize(name, Normalizer.Form.NFC);
  }
}
