package espelho.config;

import espelho.model.ColumnNameRules;
import espelho.model.IdentifierNames;
import espelho.model.LoadPlan;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TableShaping;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code tables}.
 *
 * @param primaryKey source field names; none only in the query modes that need no key
 * @param target as written, so each part keeps any double quotes; the default schema is filled in
 * @param snakeCaseTarget under {@code snake_case} and without {@code target_table}, the source
 *     table's name in that style, if it is another
 * @param mode of a change stream; a query has its own, in {@code extraction}
 * @param extraction present exactly when the table is read by query
 */
public record TableMapping(
    TableName source,
    List<String> primaryKey,
    TableName target,
    @Nullable String snakeCaseTarget,
    ColumnNameRules columns,
    LoadPlan load,
    TableMode mode,
    @Nullable ExtractionSettings extraction,
    TableShaping shaping)
    implements Serializable {

  /** A table of a change stream, with the default load and mode. */
  public TableMapping(
      TableName source, List<String> primaryKey, TableName target, ColumnNameRules columns) {
    this(
        source,
        primaryKey,
        target,
        null,
        columns,
        LoadPlan.DEFAULT,
        TableMode.UPSERT,
        null,
        TableShaping.NONE);
  }

  /** Whether it is read by query, and not from a change log. */
  public boolean isQueried() {
    return extraction != null;
  }

  /** The names that the target table may have, as written, in the order that they are tried. */
  public List<String> targetNames() {
    return snakeCaseTarget == null
        ? List.of(target.name())
        : List.of(target.name(), snakeCaseTarget);
  }

  /**
   * The name, as written, that stands for the target among a schema's tables. The source's own
   * spelling wins where such a table exists, because earlier releases knew no other.
   */
  public String targetNameAmong(Collection<String> tables) {
    return snakeCaseTarget == null
            || !IdentifierNames.matchingInPostgres(target.name(), tables, name -> name).isEmpty()
        ? target.name()
        : snakeCaseTarget;
  }
}
