package espelho.commit.target;

import espelho.commit.store.ClaimStore;
import espelho.commit.store.TableIdentity;
import espelho.model.TableName;
import java.util.Map;

/** A {@link CommitTarget} with physical tables, which a pipeline claims and others may replace. */
public interface SupportsTableClaims {

  /** Returns the current identity of each mapped table, by its name in the target. */
  Map<TableName, TableIdentity> tableIdentities();

  /** Creates the control tables if necessary, and returns the target's own store of claims. */
  ClaimStore prepareClaims();
}
