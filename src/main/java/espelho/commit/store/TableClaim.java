package espelho.commit.store;

import espelho.model.TableName;

/**
 * Which pipeline last loaded a target table, and whether a cutover has sealed it.
 *
 * @param lineage tells apart two replicas of one name and suffix; empty for a query source
 * @param relation the OID of the table that was claimed, as it is numbered now; 0 if the store
 *     cannot tell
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
