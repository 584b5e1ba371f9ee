package espelho.flink.operator;

import java.time.Duration;

/**
 * Requests a checkpoint ahead of the interval when there is a backlog. Otherwise the target would
 * idle while rows wait for a checkpoint, or the readers would idle with their byte budget spent.
 */
final class CheckpointPacer {
  /** Runs a task once, after a delay. */
  interface Timer {
    void after(Duration delay, Runnable task);
  }

  /**
   * Enough data to make a commit's fixed costs negligible. Smaller amounts wait for the regular
   * checkpoint.
   */
  private static final long MIN_COMMIT_BYTES = 4 << 20;

  /** A backlog has ended when nothing has been read for this long. */
  private static final Duration QUIET_PERIOD = Duration.ofMillis(40);

  /** A late fetch makes a small checkpoint, so a backlog counts as over only after this many. */
  private static final int BARRIERS_AFTER_BACKLOG = 3;

  private final long readerBudgetBytes;
  private final Runnable triggerCheckpoint;
  private final Timer timer;
  private long waitingBytes;
  private long batchedBytes;

  /** The fraction of the bytes read that was left after deduplication, in the last backlog. */
  private double batchedFraction = 1;

  private int barriersLeftInBacklog;
  private boolean wanted;
  private boolean awaitingCompletion;
  private int commitsRunning;
  private boolean requested;
  private boolean quietCheckScheduled;

  CheckpointPacer(long readerBudgetBytes, Runnable triggerCheckpoint, Timer timer) {
    this.readerBudgetBytes = readerBudgetBytes;
    this.triggerCheckpoint = triggerCheckpoint;
    this.timer = timer;
  }

  synchronized void onBytesRead(long bytes) {
    waitingBytes += bytes;
    requestIfDue();
  }

  /** For work that only a checkpoint moves on, such as a paused load, however few the rows. */
  synchronized void requestOnceIdle() {
    wanted = true;
    requestIfDue();
  }

  synchronized void onBytesBatched(long bytes) {
    batchedBytes += bytes;
  }

  /** A checkpoint is already waiting for the running commit, so none is requested when it ends. */
  synchronized void barrierArrived() {
    requested = true;
  }

  synchronized void barrierPassed() {
    boolean large = waitingBytes >= MIN_COMMIT_BYTES;
    barriersLeftInBacklog = large ? BARRIERS_AFTER_BACKLOG : Math.max(0, barriersLeftInBacklog - 1);
    batchedFraction = large ? Math.min(1, (double) batchedBytes / waitingBytes) : 1;
    waitingBytes = 0;
    batchedBytes = 0;
    wanted = false;
    requested = false;
    awaitingCompletion = true;
  }

  synchronized void commitStarted() {
    awaitingCompletion = false;
    commitsRunning++;
  }

  synchronized void commitEnded() {
    commitsRunning--;
    requestIfDue();
  }

  private void requestIfDue() {
    if (waitingBytes >= readerBudgetBytes
        || (targetIsIdle() && (wanted || waitingBytes * batchedFraction >= MIN_COMMIT_BYTES))) {
      request();
    } else if (barriersLeftInBacklog > 0
        && waitingBytes > 0
        && targetIsIdle()
        && !requested
        && !quietCheckScheduled) {
      quietCheckScheduled = true;
      long seenBytes = waitingBytes;
      timer.after(QUIET_PERIOD, () -> requestIfQuiet(seenBytes));
    }
  }

  /** If reading has paused, the rest of the backlog is committed at once, however small it is. */
  private synchronized void requestIfQuiet(long seenBytes) {
    quietCheckScheduled = false;
    if (waitingBytes == seenBytes && targetIsIdle()) {
      request();
    } else {
      requestIfDue();
    }
  }

  private boolean targetIsIdle() {
    return !awaitingCompletion && commitsRunning == 0;
  }

  private void request() {
    if (!requested) {
      requested = true;
      triggerCheckpoint.run();
    }
  }
}
