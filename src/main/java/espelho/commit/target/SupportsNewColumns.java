package espelho.commit.target;

import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A {@link CommitTarget} whose tables have a column list that can grow while the job runs. */
public interface SupportsNewColumns {

  /** Adds the wanted columns that are missing, and returns all columns of each of these tables. */
  Map<TableName, List<TargetColumn>> addMissingColumns(
      Map<TableName, Set<SourceEvent.NewColumn>> wanted);
}
