package espelho.source.sqlserver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.HexFormat;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Flink CDC saves a chunk in hexadecimal, where a plain search would never find its bounds. */
public final class StoredText {
  private static final Pattern SERIALIZED = Pattern.compile("aced0005(?:\\p{XDigit}{2})*+");

  private StoredText() {}

  /** The text, followed by each serialized object in it, decoded. */
  public static String revealed(String state) {
    return SERIALIZED
        .matcher(state)
        .results()
        .map(hex -> new String(HexFormat.of().parseHex(hex.group()), ISO_8859_1))
        .collect(Collectors.joining("\n", state, ""));
  }
}
