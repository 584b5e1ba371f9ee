package espelho.commit;

import espelho.commit.store.ReplicaState;
import espelho.commit.target.CommitTarget.SupportsIndexRebuilds;
import espelho.model.LogPositions;
import espelho.model.TableName;
import java.time.Clock;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Tells the target, after each checkpoint, which tables are ready for the indexes that their loads
 * dropped. Rows may violate a unique one until later changes arrive, so that is fatal only once it
 * is overdue.
 */
final class IndexBuildDriver {
  private final WriterLease lease;
  private final BlockedRowOverdueRule deadline;
  private final Clock clock;

  /** By table, since when its rows have kept an index from being built. */
  private Map<TableName, Long> conflicts = Map.of();

  IndexBuildDriver(WriterLease lease, BlockedRowOverdueRule deadline, Clock clock) {
    this.lease = lease;
    this.deadline = deadline;
    this.clock = clock;
  }

  void advance() {
    updateMarker();
    ReplicaState replica = lease.replica().orElseThrow();
    long overdue =
        deadline.overdueCutoffMillis(
            conflicts.values().stream().mapToLong(Long::longValue).min(),
            conflicts.keySet().stream()
                .map(replica::appliedTo)
                .reduce(LogPositions::min)
                .orElse(LogPositions.NONE));
    if (replica.stats().missingIndexes().isEmpty() || lease.isSealed()) {
      conflicts = Map.of();
      return;
    }
    Set<TableName> loaded =
        replica.tables().entrySet().stream()
            .filter(table -> table.getValue().hasRows())
            .map(Map.Entry::getKey)
            .collect(Collectors.toSet());
    conflicts =
        lease.withLocks(
            target ->
                ((SupportsIndexRebuilds) target).buildIndexes(loaded, clock.millis(), overdue));
    updateMarker();
  }

  private void updateMarker() {
    ReplicaState replica = lease.replica().orElseThrow();
    if (!replica.stats().missingIndexes().equals(lease.missingIndexes())) {
      lease.writeMarker(replica);
    }
  }
}
