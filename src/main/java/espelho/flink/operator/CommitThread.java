package espelho.flink.operator;

import static java.util.Objects.requireNonNull;

import espelho.commit.CommitProtocol.RetryPolicy;
import espelho.commit.target.CommitTarget;
import espelho.flink.compat.RestartSuppression;
import espelho.model.DaemonThreads;
import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The single thread that runs the commit protocol, and its retry back-off. The task thread does no
 * I/O on the target and only waits, interruptibly: Flink kills a TaskManager whose task ignores
 * cancellation.
 */
final class CommitThread implements RetryPolicy, AutoCloseable {

  private static final Logger LOG = LoggerFactory.getLogger(CommitThread.class);
  private static final Duration INITIAL_BACKOFF = Duration.ofMillis(100);
  private static final Duration MAX_BACKOFF = Duration.ofSeconds(5);

  /** After this long the task fails, so that the problem shows in Flink's restart count. */
  private static final Duration RETRY_TIMEOUT = Duration.ofSeconds(60);

  private final CommitTarget target;
  private final Consumer<Throwable> failTask;
  private final ScheduledExecutorService executor = DaemonThreads.executor("espelho-committer");
  private long failingSinceNanos;
  private volatile @Nullable RuntimeException failure;
  private volatile @Nullable String retrying;
  private volatile boolean closed;

  CommitThread(CommitTarget target, Consumer<Throwable> failTask) {
    this.target = target;
    this.failTask = failTask;
  }

  /** Runs work after everything queued earlier, and waits for the result. */
  <T> T call(Callable<T> work) throws InterruptedException {
    try {
      return executor.submit(() -> callUnlessFailed(work)).get();
    } catch (ExecutionException e) {
      throw RestartSuppression.classify(requireNonNull(e.getCause()));
    }
  }

  void run(Runnable work) throws InterruptedException {
    call(Executors.callable(work));
  }

  /** Runs work in the background; its failure fails the task. */
  void runAsync(Runnable work) {
    runLater(Duration.ZERO, work);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The work reports its own failure.
  void runLater(Duration delay, Runnable work) {
    executor.schedule(
        () -> {
          try {
            callUnlessFailed(Executors.callable(work));
          } catch (RuntimeException e) {
            if (!closed) {
              failTask.accept(e);
            }
          }
        },
        delay.toNanos(),
        TimeUnit.NANOSECONDS);
  }

  /** Runs work unless earlier work has failed, which leaves the protocol's state unreliable. */
  private <T> T callUnlessFailed(Callable<T> work) {
    RuntimeException earlier = failure;
    if (earlier != null) {
      throw earlier;
    }
    try {
      T result = work.call();
      if (retrying != null) {
        retrying = null;
        LOG.info("The retry has succeeded.");
      }
      return result;
    } catch (Exception | Error e) {
      RuntimeException classified = RestartSuppression.classify(e);
      failure = classified;
      throw classified;
    }
  }

  @Override
  public boolean pause(int failures, EspelhoException cause) {
    if (failures == 1) {
      failingSinceNanos = System.nanoTime();
    }
    if (closed || System.nanoTime() - failingSinceNanos > RETRY_TIMEOUT.toNanos()) {
      return false;
    }
    long millis =
        Math.min(MAX_BACKOFF.toMillis(), INITIAL_BACKOFF.toMillis() << Math.min(failures, 10));
    retrying = cause.getMessage();
    LOG.warn("{} Trying again in {} ms.", cause.getMessage(), millis);
    try {
      Thread.sleep(millis);
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  /** The failure that the work in hand has had to retry, if any. */
  @Nullable String retrying() {
    return retrying;
  }

  boolean isClosed() {
    return closed;
  }

  /** Aborts any write in progress. Its rows are restored or read again, so they are not lost. */
  @Override
  public void close() throws InterruptedException {
    closed = true;
    target.abort();
    executor.shutdownNow();
    if (executor.awaitTermination(30, TimeUnit.SECONDS)) {
      target.release();
    }
  }
}
