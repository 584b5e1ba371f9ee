package espelho.commit.store;

import espelho.model.LogPositions;
import espelho.model.Lsn;
import org.jspecify.annotations.Nullable;

/**
 * How far a table's initial load has come.
 *
 * @param streamsAt once the target has reached these positions, the table is streaming
 * @param estimatedRows how many rows the load should bring, or 0 if nobody knows
 * @param backfilling a column that came after the load still lacks older values
 */
public record LoadState(
    TablePhase phase, @Nullable LogPositions streamsAt, long estimatedRows, boolean backfilling) {

  public static final LoadState WAITING = new LoadState(TablePhase.WAITING, null, 0);
  public static final LoadState STREAMING = new LoadState(TablePhase.STREAMING, null, 0);

  public LoadState(TablePhase phase, @Nullable LogPositions streamsAt, long estimatedRows) {
    this(phase, streamsAt, estimatedRows, false);
  }

  public LoadState in(TablePhase next) {
    return new LoadState(next, streamsAt, estimatedRows, backfilling);
  }

  public LoadState backfilling(boolean underWay) {
    return new LoadState(phase, streamsAt, estimatedRows, underWay);
  }

  /** An older savepoint tells an older story, which leaves the phase as it is. */
  LoadState advancedTo(LoadState reported) {
    return reported.phase.compareTo(phase) >= 0 ? reported : backfilling(reported.backfilling);
  }

  /** A snapshot's chunks can miss a row whose key moved between them, until the stream is past. */
  boolean isWholeAt(LogPositions applied) {
    return !backfilling
        && (streamsAt == null
            || !streamsAt.byLog().containsKey(Lsn.LOG)
            || applied.covers(streamsAt));
  }

  LoadState after(LogPositions applied) {
    return streamsAt != null && applied.covers(streamsAt)
        ? STREAMING.backfilling(backfilling)
        : this;
  }
}
