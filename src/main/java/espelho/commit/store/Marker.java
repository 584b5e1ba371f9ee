package espelho.commit.store;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The small document in {@code state_dir} that says who may write and what the target holds. It
 * outlives Flink's state, and is written under the target's locks before and after every commit.
 *
 * @param owner the submission that may write
 * @param epoch increases each time a committer starts, so that a stale committer's writes are
 *     ignored
 * @param retiredSuffixes suffixes that were used and replaced, and must not be used again
 * @param replica null until the first commit is about to be made
 */
public record Marker(
    String owner, long epoch, List<String> retiredSuffixes, @Nullable ReplicaState replica) {

  /** The replica's state, if it belongs to this suffix. */
  public Optional<ReplicaState> replicaOf(String suffix) {
    return Optional.ofNullable(replica).filter(current -> current.suffix().equals(suffix));
  }

  public Marker withReplica(ReplicaState next) {
    List<String> retired = new ArrayList<>(retiredSuffixes);
    if (replica != null && !replica.suffix().equals(next.suffix())) {
      retired.add(replica.suffix());
    }
    return new Marker(owner, epoch, retired, next);
  }
}
