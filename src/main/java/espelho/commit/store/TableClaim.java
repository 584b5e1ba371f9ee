package espelho.commit.store;

import espelho.model.TableName;

/**
 * Records which pipeline last loaded a target table, and whether a cutover has sealed it.
 *
 * @param lineage distinguishes replicas with the same pipeline and suffix; empty for a query source
 * @param relation the claimed table's current OID; 0 if the store cannot tell
 */
public record TableClaim(
    TableName target,
    String pipeline,
    String suffix,
    String lineage,
    boolean sealed,
    long relation) {
  public TableClaim withSealed(boolean seal) {
    return new TableClaim(target, pipeline, suffix, lineage, seal, relation);
  }

  /** The pipeline and its suffix, for messages. */
  public String owner() {
    return "pipeline " + pipeline + " (group_id_suffix \"" + suffix + "\")";
  }
}
