package espelho.encode.value;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.model.SpatialValue;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * PostGIS's {@code geometry} and {@code geography}. SQL Server's shapes are translated to extended
 * well-known text, and any other text is left for PostGIS to parse.
 */
public final class PostgisWriter extends ValueWriter {
  private static final String NO_HEIGHT = "NULL";
  private static final String NUMBER = "(-?\\d[\\d.eE+-]*+)";

  /** A shape's keyword, or a point's X and Y with any Z and M. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "\\b(?!EMPTY)([A-Z]{5,}+)|%1$s %1$s(?: (?:%2$s|%1$s)(?: %1$s)?)?"
              .formatted(NUMBER, NO_HEIGHT));

  private static final int KEYWORD = 1;
  private static final int X = 2;
  private static final int Y = 3;
  private static final int Z = 4;
  private static final int M = 5;

  PostgisWriter() {
    super("a shape");
  }

  /** The text from which PostGIS reads the same SRID, heights and measures. */
  public static String extendedText(SpatialValue shape) {
    return "SRID=" + shape.srid() + ";" + withDimensions(shape.text());
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    if (value instanceof SpatialValue shape) {
      out.put(extendedText(shape));
    } else {
      super.writeObject(value, out);
    }
  }

  /** A Kafka message has SQL Server's text, which only a NULL height tells from PostGIS's own. */
  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    int start = out.length();
    Utf8.copyWithoutNuls(utf8, from, to, out);
    String text = Utf8.decode(out.array(), start, out.length());
    if (text.contains(" " + NO_HEIGHT + " ") && !text.contains("{")) {
      out.truncate(start);
      out.put(withDimensions(text));
    }
  }

  /**
   * Tags each keyword with Z, M or ZM. PostGIS gives all of a shape's points the same ordinates, so
   * one that only some points have is NaN in the others, as it is in SQL Server's bytes.
   */
  private static String withDimensions(String text) {
    boolean hasZ = anyPointHas(Z, text);
    boolean hasM = anyPointHas(M, text);
    if (!hasZ && !hasM) {
      return text;
    }
    String tag = " " + (hasZ ? "Z" : "") + (hasM ? "M" : "");
    return TOKEN
        .matcher(text)
        .replaceAll(
            token ->
                token.group(KEYWORD) != null
                    ? token.group(KEYWORD) + tag
                    : (token.group(X) + " " + token.group(Y))
                        + (hasZ ? ordinate(Z, token) : "")
                        + (hasM ? ordinate(M, token) : ""));
  }

  private static boolean anyPointHas(int ordinate, String text) {
    return TOKEN.matcher(text).results().anyMatch(token -> token.group(ordinate) != null);
  }

  private static String ordinate(int ordinate, MatchResult point) {
    return point.group(ordinate) == null ? " NaN" : " " + point.group(ordinate);
  }
}
