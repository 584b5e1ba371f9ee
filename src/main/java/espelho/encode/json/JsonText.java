package espelho.encode.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import java.io.IOException;

/** What counts as JSON in a message, whichever format reads it. */
public final class JsonText {
  private static final int MAX_DEPTH = 200;
  private static final int MAX_NAME_BYTES = 64 << 10;

  /** What a text has done, when Jackson says that it broke a constraint. */
  public static final String OVER_LIMIT =
      "nests deeper than "
          + MAX_DEPTH
          + " levels, or has a name longer than "
          + (MAX_NAME_BYTES >> 10)
          + " KiB";

  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .disable(JsonFactory.Feature.CHARSET_DETECTION)
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(MAX_DEPTH)
                  .maxNameLength(MAX_NAME_BYTES)
                  .maxStringLength(Integer.MAX_VALUE)
                  .maxNumberLength(Integer.MAX_VALUE)
                  .build())
          .build();

  private JsonText() {}

  public static JsonParser parser(byte[] utf8, int from, int to) throws IOException {
    return FACTORY.createParser(utf8, from, to - from);
  }

  /** Where the JSON begins, past any byte order mark. */
  public static int start(byte[] utf8, int from, int to) {
    boolean marked =
        to - from >= 3
            && utf8[from] == (byte) 0xef
            && utf8[from + 1] == (byte) 0xbb
            && utf8[from + 2] == (byte) 0xbf;
    return marked ? from + 3 : from;
  }

  /** Where parsing failed, without the input that Jackson's own message quotes. */
  public static String place(IOException failure, int base) {
    return failure instanceof JsonProcessingException invalid && invalid.getLocation() != null
        ? " near byte " + (base + invalid.getLocation().getByteOffset())
        : "";
  }
}
