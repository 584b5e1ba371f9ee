package espelho.commit.store;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The one small record that a pipeline keeps outside Flink's state and outside the target. It is
 * written under the target's locks, before and after every commit.
 *
 * @param owner the submission that may write
 * @param epoch rises each time a committer starts, so that a stale one's writes count for nothing
 * @param retiredSuffixes used and replaced, and so never to be used again
 * @param replica null until a first commit is about to be made
 */
public record Marker(
    String owner, long epoch, List<String> retiredSuffixes, @Nullable ReplicaState replica) {

  /** What has been committed under this suffix, if anything has. */
  public Optional<ReplicaState> replicaOf(String suffix) {
    return Optional.ofNullable(replica).filter(current -> current.suffix().equals(suffix));
  }

  public Marker with(ReplicaState next) {
    List<String> retired = new ArrayList<>(retiredSuffixes);
    if (replica != null && !replica.suffix().equals(next.suffix())) {
      retired.add(replica.suffix());
    }
    return new Marker(owner, epoch, retired, next);
  }
}
