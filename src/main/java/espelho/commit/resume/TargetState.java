package espelho.commit.resume;

import espelho.commit.store.CommitRecord;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.TableClaim;
import espelho.commit.store.TableIdentity;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a target says of itself.
 *
 * @param tables the mapped ones, by their names in the target; a topic has none
 * @param claims those that it keeps itself
 * @param keepsRecord the commit record is there, or can be made
 * @param records those under this pipeline's name, even if it keeps none from now on
 */
public record TargetState(
    ServerPosition server,
    Map<TableName, TableIdentity> tables,
    List<TableClaim> claims,
    boolean keepsRecord,
    List<CommitRecord> records) {

  /** A target that keeps nothing for its writers. */
  public static TargetState of(ServerPosition server) {
    return new TargetState(server, Map.of(), List.of(), false, List.of());
  }

  public Optional<CommitRecord> recordOf(ReplicaState replica) {
    return records.stream().filter(record -> record.lineage().equals(replica.lineage())).findAny();
  }
}
