package espelho.commit.resume;

import espelho.commit.store.CommitRecord;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TableClaim;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TargetWalPosition;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What the resume rules need to know of a target, read from the target itself.
 *
 * @param address the host that answered, its port and the database, as the file spells them
 * @param tables the mapped tables, by their names in the target; a topic has none
 * @param claims the claims stored in the target
 * @param keepsRecord the commit record exists, or can be created
 * @param records the commit records under this pipeline's name, even if it keeps none from now on
 */
public record TargetState(
    TargetWalPosition server,
    String address,
    Map<TableName, TableIdentity> tables,
    List<TableClaim> claims,
    boolean keepsRecord,
    List<CommitRecord> records) {

  /** A target without tables, claims or commit records. */
  public static TargetState of(TargetWalPosition server) {
    return new TargetState(server, "", Map.of(), List.of(), false, List.of());
  }

  public Optional<CommitRecord> recordOf(ReplicaState replica) {
    return records.stream().filter(record -> record.lineage().equals(replica.lineage())).findAny();
  }
}
