package espelho.commit.store;

import espelho.model.LogPositions;
import espelho.model.Lsn;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * The progress of a table's initial load.
 *
 * @param streamsAt the table is streaming once the target has reached these positions
 * @param estimatedRows the expected size of the load, or 0 if unknown
 * @param backfilling a column added after the load still lacks its older values
 */
public record LoadState(
    TablePhase phase, @Nullable LogPositions streamsAt, long estimatedRows, boolean backfilling)
    implements Serializable {

  public static final LoadState WAITING = new LoadState(TablePhase.WAITING, null, 0);
  public static final LoadState STREAMING = new LoadState(TablePhase.STREAMING, null, 0);

  public LoadState(TablePhase phase, @Nullable LogPositions streamsAt, long estimatedRows) {
    this(phase, streamsAt, estimatedRows, false);
  }

  public LoadState withPhase(TablePhase next) {
    return new LoadState(next, streamsAt, estimatedRows, backfilling);
  }

  public LoadState backfilling(boolean underWay) {
    return new LoadState(phase, streamsAt, estimatedRows, underWay);
  }

  /** Never moves the phase back, as a job restored from an older savepoint would report. */
  LoadState advancedTo(LoadState reported) {
    return reported.phase.compareTo(phase) >= 0 ? reported : backfilling(reported.backfilling);
  }

  /**
   * Whether the table has all rows. Snapshot chunks can miss a row whose key moved from one chunk
   * to another, until the change stream has passed the snapshot's end.
   */
  boolean isCompleteAt(LogPositions applied) {
    return !backfilling
        && (streamsAt == null
            || !streamsAt.byLog().containsKey(Lsn.LOG)
            || applied.covers(streamsAt));
  }

  LoadState afterApplying(LogPositions applied) {
    return streamsAt != null && applied.covers(streamsAt)
        ? STREAMING.backfilling(backfilling)
        : this;
  }
}
