package espelho.commit.target;

import espelho.model.LoadPlan;
import espelho.model.TableName;
import java.util.Map;
import java.util.Set;

/** A {@link CommitTarget} that can load into staging tables while the live tables stay readable. */
public interface SupportsStagedLoads {

  /** Creates an empty staging table for this table, replacing any earlier one, and commits. */
  void createStagingTable(TableName table);

  /** Sends the rows of exactly these tables to staging, until the next call or acquisition. */
  void routeToStaging(Set<TableName> tables);

  /** Makes the live tables equal to their staging tables, in one transaction. Idempotent. */
  void publish(Map<TableName, LoadPlan> tables);

  boolean hasStagingTable(TableName table);

  /** Drops the staging tables of these tables, where they exist. */
  void dropStagingTables(Set<TableName> tables);
}
