package espelho.model;

import java.io.Serializable;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A column of a {@link SourceTable}. Sizes, {@code collation} and {@code computed} come from SQL
 * Server's {@code sys.columns}, and are unset for a PostgreSQL source.
 *
 * @param id the server's column number, which unlike the name is never reused within a table
 * @param type the server's name for the base type, with aliases and domains resolved
 * @param postgresType the PostgreSQL type that holds the column's values, as written in DDL
 * @param maxBytes -1 for the {@code (max)} types
 * @param codePage of the collation; 0 if there is none or it is not known
 */
public record SourceColumn(
    int id,
    String name,
    String type,
    SourceTypeCategory kind,
    String postgresType,
    int maxBytes,
    int precision,
    int scale,
    @Nullable String collation,
    boolean nullable,
    boolean computed,
    int codePage)
    implements Serializable {

  private static final Pattern SIZED_TEXT = Pattern.compile("(?:var)?char[a-z ]*\\((\\d+)\\)");

  /** The declared length of a {@code char(n)} or {@code varchar(n)} column, of either server. */
  public OptionalInt declaredCharacters() {
    Matcher sized = SIZED_TEXT.matcher(postgresType);
    return sized.matches() ? OptionalInt.of(Integer.parseInt(sized.group(1))) : OptionalInt.empty();
  }
}
