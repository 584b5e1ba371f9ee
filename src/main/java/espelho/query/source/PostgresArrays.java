package espelho.query.source;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import espelho.encode.value.ArrayValue;
import espelho.model.ColumnType;
import espelho.model.WireType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Selects and parses a PostgreSQL source's arrays. The server sends each as its bounds, {@code =}
 * and a JSON array of its elements' texts, so neither the delimiter nor the quoting of the element
 * type matters.
 *
 * <p>An array's type is named after its elements' type, with {@code []} for each level: {@code
 * int4[][]} is an array of a domain over {@code int4[]}.
 */
final class PostgresArrays {
  /** The type to read an array as if it becomes one JSON document. */
  static final String AS_DOCUMENT = "array as JSON";

  /** The type to read elements as if they become text or JSON: their form in {@code to_json}. */
  private static final String AS_JSON_ELEMENT = "element as JSON";

  private static final String SUFFIX = "[]";

  private static final String SELECT =
      "pg_catalog.concat(pg_catalog.array_dims(%s), '=') operator(pg_catalog.||) pg_catalog.to_json(%s)::pg_catalog.text";

  /** {@code unnest} is in the select list, since in FROM it would split a composite's fields. */
  private static final String EACH_ELEMENT =
      "case when %1$s is not null then array(select %2$s from (select pg_catalog.unnest(%1$s) as element) elements) end";

  /**
   * The types that are read as their own text even for a text or JSON target. {@code to_json} would
   * confuse a JSON null with NULL and "1" with 1, and drop an XML declaration. For the others it
   * only costs more.
   */
  private static final Set<String> NEVER_AS_JSON =
      Set.of("json", "jsonb", "xml", "text", "varchar", "uuid");

  private static final Pattern DATED = Pattern.compile("(\\d+)(-.*?)( BC)?");
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
          .build();

  private PostgresArrays() {}

  /** The name of any type; an array's is as the class describes. */
  static String typeName(ColumnType type) {
    return type.element() == null ? type.name() : typeName(type.element()) + SUFFIX;
  }

  static boolean isArray(String type) {
    return type.endsWith(SUFFIX);
  }

  /** The type under every level of array. */
  static String innermost(String type) {
    return isArray(type) ? innermost(elementOf(type)) : type;
  }

  /** The type to read an array as, for a target column. Only an array can hold its bounds. */
  static String readType(String type, ColumnType target) {
    return target.element() == null
        ? AS_DOCUMENT
        : elementReadType(elementOf(type), target.element()) + SUFFIX;
  }

  private static String elementReadType(String type, ColumnType target) {
    WireType wire = target.wireType();
    boolean toJson = wire == WireType.JSON || wire == WireType.JSONB;
    if (isArray(type)) {
      ColumnType inner = target.element() == null ? target : target.element();
      return toJson ? AS_DOCUMENT : elementReadType(elementOf(type), inner) + SUFFIX;
    }
    if (target.element() != null) {
      return elementReadType(type, target.element());
    }
    return (toJson || wire == WireType.TEXT) && !NEVER_AS_JSON.contains(type)
        ? AS_JSON_ELEMENT
        : type;
  }

  /** SQL for the text that {@link #parse} takes. */
  static String selectExpression(String type, String array) {
    String element = elementOf(type);
    String text =
        element.equals(AS_JSON_ELEMENT)
            ? "pg_catalog.to_json(element) operator(pg_catalog.#>>) '{}'"
            : PostgresValues.asText(element, "element");
    // A cast of the whole array spares a subquery for each row.
    boolean isCast = text.equals("element::pg_catalog.text");
    return SELECT.formatted(
        array, isCast ? array + "::pg_catalog.text[]" : EACH_ELEMENT.formatted(array, text));
  }

  static ArrayValue parse(String type, String selected) {
    String elementType = elementOf(type);
    int endOfBounds = selected.indexOf('=');
    List<@Nullable Object> elements = new ArrayList<>();
    try (JsonParser json = JSON.createParser(selected.substring(endOfBounds + 1))) {
      for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
        if (token.isScalarValue()) {
          elements.add(token == JsonToken.VALUE_NULL ? null : element(elementType, json.getText()));
        }
      }
    } catch (IOException quotesTheValue) {
      throw new IllegalArgumentException("The server's JSON for an array is not valid.");
    }
    return new ArrayValue(
        elements.isEmpty() ? List.of() : dimensions(selected, endOfBounds), elements);
  }

  /** Parses bounds such as {@code [0:2][1:4]}. */
  private static List<ArrayValue.Dimension> dimensions(String bounds, int end) {
    List<ArrayValue.Dimension> dimensions = new ArrayList<>();
    for (int open = 0; open < end; open = bounds.indexOf(']', open) + 1) {
      int colon = bounds.indexOf(':', open);
      dimensions.add(
          new ArrayValue.Dimension(
              Integer.parseInt(bounds, open + 1, colon, 10),
              Integer.parseInt(bounds, colon + 1, bounds.indexOf(']', colon), 10)));
    }
    return dimensions;
  }

  /** A value that the encoder converts as it does a column of this type. */
  private static Object element(String type, String text) {
    return switch (type) {
      case "bool" -> Boolean.valueOf(text);
      case "int2", "int4", "int8" -> Long.valueOf(text);
      case "bytea" -> HexFormat.of().parseHex(text, "\\x".length(), text.length());
      case "date", "timestamp", "timestamptz" -> withIsoYear(text);
      default -> isArray(type) ? parse(type, text) : text;
    };
  }

  /** ISO 8601 counts 1 BC as the year 0, and needs a sign on a year of over four digits. */
  private static String withIsoYear(String time) {
    Matcher parts = DATED.matcher(time);
    if (!parts.matches() || (parts.group(3) == null && parts.end(1) == 4)) {
      return time;
    }
    int year = Integer.parseInt(parts.group(1));
    return String.format(
        Locale.ROOT, "%+05d%s", parts.group(3) == null ? year : 1 - year, parts.group(2));
  }

  private static String elementOf(String type) {
    return type.substring(0, type.length() - SUFFIX.length());
  }
}
