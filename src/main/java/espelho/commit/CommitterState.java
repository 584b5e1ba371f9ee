package espelho.commit;

import espelho.commit.store.CommitPosition;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The committer's checkpointed state.
 *
 * @param lineage made when a suffix first starts; it tells this replica's snapshots from others'
 * @param settled the last commit known to be in the target
 * @param pending the commits after it, oldest first
 */
public record CommitterState(String lineage, CommitPosition settled, List<Committable> pending) {

  public CommitterState {
    pending = List.copyOf(pending);
  }

  static CommitterState fresh() {
    return new CommitterState(UUID.randomUUID().toString(), CommitPosition.START, List.of());
  }

  /** How far the source had been read when this state was taken. */
  CommitPosition end() {
    return pending.isEmpty() ? settled : pending.get(pending.size() - 1).end();
  }

  CommitterState with(Committable commit) {
    return new CommitterState(
        lineage, settled, Stream.concat(pending.stream(), Stream.of(commit)).toList());
  }

  /** With its first {@code count} pending commits known to be in the target. */
  CommitterState settling(int count) {
    return count == 0
        ? this
        : new CommitterState(
            lineage, pending.get(count - 1).end(), pending.subList(count, pending.size()));
  }

  /**
   * How many pending commits it takes to reach the mark: 0 if it is settled, -1 if unknown here.
   */
  int distanceTo(CommitPosition position) {
    List<String> ids =
        Stream.concat(Stream.of(settled), pending.stream().map(Committable::end))
            .map(CommitPosition::commitId)
            .toList();
    return ids.indexOf(position.commitId());
  }
}
