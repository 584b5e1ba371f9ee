package espelho.progress;

import espelho.commit.store.ReplicaState;
import espelho.model.SourceEvent;
import org.jspecify.annotations.Nullable;

/**
 * What a committer knows of its pipeline at one moment.
 *
 * @param replica null until the first commit is about to be made
 * @param millisSinceCheckpoint since a checkpoint was applied, even an empty one
 * @param source the worst that any reader reports
 * @param retrying the failure of the target that is being retried
 * @param sealed by a cutover
 */
public record CommitterHealth(
    long nowMillis,
    @Nullable ReplicaState replica,
    long lagMillis,
    long millisSinceCheckpoint,
    SourceEvent.Health source,
    @Nullable String retrying,
    boolean sealed,
    Stage stage) {

  /** Where the committer's task is in its life. */
  public enum Stage {
    /** It has applied no checkpoint yet, so the replica is as an earlier task left it. */
    STARTING,
    RUNNING,
    STOPPED
  }
}
