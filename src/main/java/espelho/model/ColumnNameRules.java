package espelho.model;

import java.io.Serializable;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The rules that map a table's source field names to target columns.
 *
 * @param snakeCase {@code AlbumId} also matches {@code album_id}
 * @param renames source field to target column; a target name in double quotes is exact
 * @param excluded source fields that are never written
 * @param addsColumns a column is added for a field that has none
 */
public record ColumnNameRules(
    boolean snakeCase, Map<String, String> renames, List<String> excluded, boolean addsColumns)
    implements Serializable {

  public static final ColumnNameRules AS_IS = new ColumnNameRules(false, Map.of(), List.of());

  public ColumnNameRules {
    renames = Collections.unmodifiableMap(new LinkedHashMap<>(renames));
    excluded = List.copyOf(excluded);
  }

  public ColumnNameRules(boolean snakeCase, Map<String, String> renames, List<String> excluded) {
    this(snakeCase, renames, excluded, false);
  }

  public boolean excludes(String field) {
    return excluded.stream().anyMatch(field::equalsIgnoreCase);
  }

  /** The columns that match a field: none, one, or several if the name is ambiguous. */
  public List<TargetColumn> candidates(String field, List<TargetColumn> columns) {
    for (Map.Entry<String, String> rename : renames.entrySet()) {
      if (rename.getKey().equalsIgnoreCase(field)) {
        return IdentifierNames.matching(rename.getValue(), columns, TargetColumn::name);
      }
    }
    List<TargetColumn> snake =
        snakeCase
            ? IdentifierNames.matching(
                IdentifierNames.snakeCase(field), columns, TargetColumn::name)
            : List.of();
    return snake.isEmpty() ? IdentifierNames.matching(field, columns, TargetColumn::name) : snake;
  }
}
