package espelho.query.job;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.ColumnNameRules;
import espelho.model.SourceColumn;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * How a source row becomes a staged row. The binding has one column for each field, and then one
 * for each of {@link TableRead#stamps}.
 *
 * @param copied how many of the leading fields are staged unchanged; the rest are staged as
 *     sortable ranks
 */
public record StagingLayout(TableBinding binding, List<SourceColumn> fields, int copied)
    implements Serializable {

  /**
   * The encoder's name for the value at this index of a row. Masks ignore case, so columns' names
   * would not do.
   */
  public static String fieldName(int index) {
    return "#" + index;
  }

  /** The rules that send each {@link #fieldName} to the column at its index. */
  public static ColumnNameRules rulesFor(List<TargetColumn> columns) {
    Map<String, String> renames = new LinkedHashMap<>();
    columns.forEach(
        column -> renames.put(fieldName(renames.size()), SqlNames.quote(column.name())));
    return new ColumnNameRules(false, renames, List.of());
  }
}
