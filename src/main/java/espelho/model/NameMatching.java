package espelho.model;

import java.text.Normalizer;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Pattern;

/** The rules by which a name that a user wrote finds a name in a catalogue. */
public final class NameMatching {

  private static final Pattern WORD_BOUNDARY =
      Pattern.compile("(?<=[\\p{Ll}\\p{N}])(?=\\p{Lu})|(?<=\\p{Lu})(?=\\p{Lu}\\p{Ll})|[\\s-]+");

  private NameMatching() {}

  /**
   * The things that a written name could mean. In double quotes it is exact. Otherwise an exact
   * spelling wins, and failing that every spelling that differs only in case.
   */
  public static <T> List<T> matching(
      String written, Collection<T> things, Function<T, String> nameOf) {
    boolean quoted = written.length() > 2 && written.startsWith("\"") && written.endsWith("\"");
    String name =
        composed(
            quoted ? written.substring(1, written.length() - 1).replace("\"\"", "\"") : written);
    List<T> exact =
        things.stream().filter(thing -> composed(nameOf.apply(thing)).equals(name)).toList();
    if (quoted || !exact.isEmpty()) {
      return exact;
    }
    return things.stream()
        .filter(thing -> composed(nameOf.apply(thing)).equalsIgnoreCase(name))
        .toList();
  }

  /** {@code AlbumId}, {@code AlbumID} and {@code Album Id} all give {@code album_id}. */
  public static String snakeCase(String name) {
    return WORD_BOUNDARY.matcher(composed(name)).replaceAll("_").toLowerCase(Locale.ROOT);
  }

  /** Some editors save an accent as a character of its own. */
  private static String composed(String name) {
    return Normalizer.normalize(name, Normalizer.Form.NFC);
  }
}
