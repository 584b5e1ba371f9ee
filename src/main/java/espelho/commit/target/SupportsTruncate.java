package espelho.commit.target;

import espelho.model.TableName;
import java.util.Collection;

/** A {@link CommitTarget} whose tables are emptied before their initial load. */
public interface SupportsTruncate {

  /** Empties the tables in one statement, and commits. */
  void truncate(Collection<TableName> tables);
}
