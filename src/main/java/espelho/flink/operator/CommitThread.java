package espelho.flink.operator;

import static java.util.Objects.requireNonNull;

import espelho.commit.CommitTarget;
import espelho.commit.RetryPolicy;
import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one thread that runs the commit protocol. The task's own thread only ever waits for it, in a
 * way that cancellation can interrupt: Flink kills a TaskManager whose task does not stop.
 */
final class CommitThread implements RetryPolicy, AutoCloseable {

  private static final Logger LOG = LoggerFactory.getLogger(CommitThread.class);
  private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);

  /** After this long the task fails, so that the trouble shows in Flink's restarts. */
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final CommitTarget target;
  private final Consumer<Throwable> failTask;
  private final ExecutorService executor =
      Executors.newSingleThreadExecutor(
          work -> {
            Thread thread = new Thread(work, "espelho-committer");
            thread.setDaemon(true);
            return thread;
          });
  private long failingSinceNanos;
  private volatile @Nullable RuntimeException failure;
  private volatile boolean closed;

  CommitThread(CommitTarget target, Consumer<Throwable> failTask) {
    this.target = target;
    this.failTask = failTask;
  }

  /** Runs work after all that came before it, and waits for the result. */
  <T> T call(Supplier<T> work) throws InterruptedException {
    try {
      return executor.submit(() -> guarded(work::get)).get();
    } catch (ExecutionException e) {
      throw RestartSuppression.decide(requireNonNull(e.getCause()));
    }
  }

  void run(Runnable work) throws InterruptedException {
    call(
        () -> {
          work.run();
          return true;
        });
  }

  /** Runs work in the background; its failure fails the task. */
  void start(Runnable work) {
    executor.execute(
        () -> {
          try {
            guarded(Executors.callable(work));
          } catch (RuntimeException e) {
            if (!closed) {
              failTask.accept(e);
            }
          }
        });
  }

  /** Nothing runs after a failure: the protocol's state is then not to be trusted. */
  private <T> T guarded(Callable<T> work) {
    RuntimeException earlier = failure;
    if (earlier != null) {
      throw earlier;
    }
    try {
      return work.call();
    } catch (Exception | Error e) {
      RuntimeException decided = RestartSuppression.decide(e);
      failure = decided;
      throw decided;
    }
  }

  @Override
  public boolean pause(int failures, EspelhoException cause) {
    if (failures == 1) {
      failingSinceNanos = System.nanoTime();
    }
    if (closed || System.nanoTime() - failingSinceNanos > PATIENCE.toNanos()) {
      return false;
    }
    long millis =
        Math.min(LONGEST_PAUSE.toMillis(), FIRST_PAUSE.toMillis() << Math.min(failures, 10));
    LOG.warn("{} Trying again in {} ms.", cause.getMessage(), millis);
    try {
      Thread.sleep(millis);
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  /** Cuts short any write. What it was writing is in a completed checkpoint, and is not lost. */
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
