package espelho.lab.sqlserver.engine;

import java.util.HexFormat;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A column of a table. {@code id} is sys.columns.column_id, which ALTER TABLE does not change. */
public record Column(
    int id,
    String name,
    SqlType type,
    boolean nullable,
    boolean identity,
    @Nullable String defaultLiteral,
    @Nullable Function<Map<String, Object>, Object> formula) {

  private static final Pattern DEFINITION =
      Pattern.compile(
          "(?<type>\\w+\\s*(?:\\([^)]*\\))?)(?:\\s*(?:(?<identity>identity)|(?<required>not null)|null"
              + "|default\\s+(?<default>next value for \\S+|N?'(?:[^']|'')*'|[-\\w.]+)))*\\s*",
          Pattern.CASE_INSENSITIVE);

  /** Reads what follows a column's name in CREATE TABLE, such as {@code int not null default 0}. */
  static Column of(int id, String name, String definition) {
    Matcher parts = DEFINITION.matcher(definition);
    if (!parts.matches()) {
      throw new IllegalArgumentException(
          "Expected 'type [identity] [not null] [default literal]', not: " + definition);
    }
    SqlType type = SqlType.of(parts.group("type"));
    boolean identity = parts.group("identity") != null;
    boolean required =
        identity || parts.group("required") != null || type.kind() == TypeKind.TIMESTAMP;
    return new Column(id, name, type, !required, identity, parts.group("default"), null);
  }

  public boolean computed() {
    return formula != null;
  }

  /** The default as the catalog shows it: numbers get two pairs of parentheses. */
  public @Nullable String defaultDefinition() {
    if (defaultLiteral == null) {
      return null;
    }
    return defaultLiteral.matches("[-\\d.]+")
        ? "((" + defaultLiteral + "))"
        : "(" + defaultLiteral + ")";
  }

  @Nullable Object defaultValue() {
    if (defaultLiteral == null || defaultLiteral.equalsIgnoreCase("null")) {
      return null;
    } else if (defaultLiteral.endsWith("'")) {
      return defaultLiteral
          .substring(defaultLiteral.indexOf('\'') + 1, defaultLiteral.length() - 1)
          .replace("''", "'");
    }
    return defaultLiteral.startsWith("0x")
        ? HexFormat.of().parseHex(defaultLiteral.substring(2))
        : defaultLiteral;
  }

  boolean generated() {
    return identity || computed() || type.kind() == TypeKind.TIMESTAMP;
  }

  Column with(SqlType newType, boolean newNullable) {
    return new Column(id, name, newType, newNullable, identity, defaultLiteral, formula);
  }

  @Nullable Object toStoredValue(@Nullable Object value) {
    if (value == null && !nullable) {
      throw new SqlError(515, "Cannot insert the value NULL into column '" + name + "'.");
    }
    return TypeConversions.store(value, type);
  }
}
