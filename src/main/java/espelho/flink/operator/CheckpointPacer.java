package espelho.flink.operator;

import java.time.Duration;

/**
 * Asks for a checkpoint ahead of the interval when there is a backlog. Otherwise the target would
 * stand idle beside rows that wait, or the readers beside a spent budget.
 */
final class CheckpointPacer {
  /** Runs a task once, later. */
  interface Timer {
    void after(Duration delay, Runnable task);
  }

  /** Enough for a commit's fixed costs not to count. A trickle keeps to the interval. */
  private static final long WORTH_A_COMMIT_BYTES = 4 << 20;

  /** A backlog has ended when nothing has been read for this long. */
  private static final Duration LULL = Duration.ofMillis(40);

  private final long readerBudgetBytes;
  private final Runnable askForCheckpoint;
  private final Timer timer;
  private long waitingBytes;
  private long foldedBytes;

  /** How much of what is read reaches the target, as the last backlog had it. */
  private double survivingShare = 1;

  private boolean draining;
  private boolean sealed;
  private int commitsRunning;
  private boolean asked;
  private boolean awaitingLull;

  CheckpointPacer(long readerBudgetBytes, Runnable askForCheckpoint, Timer timer) {
    this.readerBudgetBytes = readerBudgetBytes;
    this.askForCheckpoint = askForCheckpoint;
    this.timer = timer;
  }

  synchronized void read(long bytes) {
    waitingBytes += bytes;
    consider();
  }

  synchronized void folded(long bytes) {
    foldedBytes += bytes;
  }

  /** A checkpoint is waiting for the running commit, so that commit's end need ask for none. */
  synchronized void barrierArrived() {
    asked = true;
  }

  synchronized void barrier() {
    draining = waitingBytes >= WORTH_A_COMMIT_BYTES;
    survivingShare = draining ? Math.min(1, (double) foldedBytes / waitingBytes) : 1;
    waitingBytes = 0;
    foldedBytes = 0;
    asked = false;
    sealed = true;
  }

  synchronized void commitStarted() {
    sealed = false;
    commitsRunning++;
  }

  synchronized void commitEnded() {
    commitsRunning--;
    consider();
  }

  private void consider() {
    if (waitingBytes >= readerBudgetBytes
        || (targetIsIdle() && waitingBytes * survivingShare >= WORTH_A_COMMIT_BYTES)) {
      ask();
    } else if (draining && waitingBytes > 0 && targetIsIdle() && !asked && !awaitingLull) {
      awaitingLull = true;
      long seenBytes = waitingBytes;
      timer.after(LULL, () -> lookForLull(seenBytes));
    }
  }

  /** The end of a backlog does not wait for the interval, however small it is. */
  private synchronized void lookForLull(long seenBytes) {
    awaitingLull = false;
    if (waitingBytes == seenBytes && targetIsIdle()) {
      ask();
    } else {
      consider();
    }
  }

  private boolean targetIsIdle() {
    return !sealed && commitsRunning == 0;
  }

  private void ask() {
    if (!asked) {
      asked = true;
      askForCheckpoint.run();
    }
  }
}
