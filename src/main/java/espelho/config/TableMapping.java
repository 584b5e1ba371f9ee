package espelho.config;

import espelho.model.ColumnNameRules;
import espelho.model.LoadPlan;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code tables}.
 *
 * @param primaryKey source field names
 * @param target as written, so each part keeps any double quotes; the default schema is filled in
 * @param mode of a change stream; a query has its own, in {@code extraction}
 * @param extraction present exactly when the source is read by query
 */
public record TableMapping(
    TableName source,
    List<String> primaryKey,
    TableName target,
    ColumnNameRules columns,
    LoadPlan load,
    TableMode mode,
    @Nullable ExtractionSettings extraction)
    implements Serializable {

  /** A table of a change stream, with the default load and mode. */
  public TableMapping(
      TableName source, List<String> primaryKey, TableName target, ColumnNameRules columns) {
    this(source, primaryKey, target, columns, LoadPlan.DEFAULT, TableMode.UPSERT, null);
  }
}
