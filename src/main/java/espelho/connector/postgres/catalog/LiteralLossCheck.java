package espelho.connector.postgres.catalog;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.model.ColumnType;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Finds, in SQL, the values that PostgreSQL would alter without an error when it parses their text
 * for a target column. Every writer refuses them. {@code verify} parses the source's text in the
 * same way, and would otherwise find the altered values equal.
 */
public final class LiteralLossCheck {
  /**
   * Removes what a wider type adds to a value's text: trailing zeros, midnight, UTC's offset,
   * padding and the quotes around those.
   */
  private static final String WITHOUT_PADDING =
      """
      pg_catalog.regexp_replace(pg_catalog.regexp_replace(%s, $re$(\\.\\d*[1-9])0+\\M|\\.0+\\M$re$, $re$\\1$re$, 'g'), \
      $re$ 00:00:00(?!\\.)|\\+00|[ "\\\\]$re$, '', 'g')""";

  private static final String WITHOUT_OFFSETS = "pg_catalog.replace(%s, '+00', '')";

  private final Column column;
  private final UnaryOperator<String> condition;
  private final String remedy;

  private LiteralLossCheck(Column column, UnaryOperator<String> condition, String remedy) {
    this.column = column;
    this.condition = condition;
    this.remedy = remedy;
  }

  /** The check for text from any source; empty if the column's type needs none. */
  public static Optional<LiteralLossCheck> of(Column column) {
    ColumnType type = column.target().type();
    ColumnType scalar = type.element() == null ? type : type.element();
    String suffix = type.element() == null ? "" : "[]";
    if (!column.moneyAsNumber().isEmpty()) {
      // The target's lc_monetary decides how many decimals are kept.
      String exact = column.moneyAsNumber();
      return Optional.of(
          new LiteralLossCheck(
              column,
              text -> differ(text + exact, column.fromText(text) + exact),
              "Make the target column numeric" + suffix + ", or change the target's lc_monetary"));
    }
    if (scalar.name().matches("interval|bit|varbit") && scalar.modifier() >= 0) {
      String exact = "::pg_catalog.\"" + scalar.name() + '"' + suffix + "::pg_catalog.text";
      return Optional.of(
          new LiteralLossCheck(
              column,
              text -> differ(text + exact, ColumnText.stored(column, text)),
              "Widen the target column"));
    }
    return Optional.empty();
  }

  /**
   * The check for a composite or range that PostgreSQL has printed. Its parts do not pass through
   * the encoder, so the target's type may round them, and takes a local time for UTC.
   */
  public static LiteralLossCheck ofParts(Column column, ZoneId sourceZone) {
    boolean isUtc = sourceZone.normalized().equals(ZoneOffset.UTC);
    return new LiteralLossCheck(
        column,
        text -> {
          String stored = ColumnText.stored(column, text);
          String changed =
              differ(WITHOUT_PADDING.formatted(text), WITHOUT_PADDING.formatted(stored));
          String zoned = "%s operator(pg_catalog.>) %s".formatted(offsets(stored), offsets(text));
          return "(%s and (%s%s))"
              .formatted(differ(text, stored), changed, isUtc ? "" : " or " + zoned);
        },
        "Give its fields or bounds the types that they have at the source, or make it text");
  }

  public Column column() {
    return column;
  }

  /** A condition: the column would not keep the value whose text this SQL gives. */
  public String alters(String text) {
    return condition.apply(text);
  }

  /** The cause and the remedy. */
  public String message() {
    return "PostgreSQL would alter a value to fit column %s (%s). %s, and run again."
        .formatted(column.name(), column.target().type().declared(), remedy);
  }

  private static String offsets(String text) {
    return "pg_catalog.length(%s) - pg_catalog.length(%s)"
        .formatted(text, WITHOUT_OFFSETS.formatted(text));
  }

  private static String differ(String left, String right) {
    return left + " operator(pg_catalog.<>) " + right;
  }
}
