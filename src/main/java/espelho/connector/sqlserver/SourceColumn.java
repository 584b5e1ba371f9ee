package espelho.connector.sqlserver;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A column as {@code sys.columns} describes it.
 *
 * @param id never reused within a table, unlike the name
 * @param type the system type, with aliases resolved; for a CLR type, its own name
 * @param maxBytes -1 for the {@code (max)} types
 */
public record SourceColumn(
    int id,
    String name,
    String type,
    int maxBytes,
    int precision,
    int scale,
    @Nullable String collation,
    boolean nullable,
    boolean computed) {

  private static final Set<String> LARGE = Set.of("text", "ntext", "image", "xml");

  /** The change table may hold NULL for the old value of such a column. */
  public boolean isLarge() {
    return maxBytes == -1 || LARGE.contains(type);
  }

  /** The most characters of a text column. */
  public int maxCharacters() {
    if (isLarge()) {
      return Integer.MAX_VALUE;
    }
    return type.startsWith("n") ? maxBytes / 2 : maxBytes;
  }

  /** The type as T-SQL declares it. */
  public String declared() {
    return switch (type) {
      case "char", "varchar", "nchar", "nvarchar", "binary", "varbinary" ->
          type + "(" + (isLarge() ? "max" : String.valueOf(maxCharacters())) + ")";
      case "decimal", "numeric" -> type + "(" + precision + "," + scale + ")";
      case "time", "datetime2", "datetimeoffset" -> type + "(" + scale + ")";
      default -> type;
    };
  }
}
