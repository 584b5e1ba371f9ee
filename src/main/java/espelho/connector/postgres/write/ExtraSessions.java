package espelho.connector.postgres.write;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.DaemonThreads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A writer's sessions besides its first, up to {@code max_connections} in all, and threads to use
 * them on. They are opened on demand. Any thread may call it.
 */
public final class ExtraSessions implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ExtraSessions.class);

  /** A pooler whose pool is full does not refuse a session, but queues it for minutes. */
  private static final Duration OPEN_TIMEOUT = Duration.ofSeconds(5);

  private final Supplier<Optional<PostgresSession>> joiner;
  private final int limit;
  private final Semaphore unlent;
  private final Queue<PostgresSession> idle = new ConcurrentLinkedQueue<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(DaemonThreads.named("espelho-postgres-load"));

  /** The joiner opens a session that shares the locks, unless the server will take no more. */
  public ExtraSessions(int maxConnections, Supplier<Optional<PostgresSession>> joiner) {
    this.joiner = joiner;
    limit = maxConnections - 1;
    unlent = new Semaphore(limit);
  }

  /** Whether {@code max_connections} allows none at all. */
  public boolean isEmpty() {
    return limit == 0;
  }

  /** How many more sessions {@code max_connections} allows. The server may allow fewer. */
  public int available() {
    return unlent.availablePermits();
  }

  /** A session, if one is allowed. The borrower calls {@link #giveBack} or {@link #endLoan}. */
  public Optional<PostgresSession> lend() {
    if (!unlent.tryAcquire()) {
      return Optional.empty();
    }
    return Optional.ofNullable(idle.poll()).or(this::openInTime);
  }

  /** A session that opens too late is kept for the next borrower. */
  @SuppressWarnings("FutureReturnValueIgnored") // A late failure has no borrower left to tell.
  private Optional<PostgresSession> openInTime() {
    CompletableFuture<Optional<PostgresSession>> opening =
        CompletableFuture.supplyAsync(this::open, threads);
    try {
      return opening.get(OPEN_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException failure
          ? failure
          : new IllegalStateException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (TimeoutException e) {
      LOG.info(
          "Another connection to the target has not opened in {} s, so the work goes on without it. If the target is a pooler, give it a pool of at least max_connections.",
          OPEN_TIMEOUT.toSeconds());
    }
    opening.thenAccept(late -> late.ifPresent(this::giveBack));
    return Optional.empty();
  }

  /** Ends the loan unless it returns a session. */
  private Optional<PostgresSession> open() {
    Optional<PostgresSession> session = Optional.empty();
    try {
      session = joiner.get();
      return session;
    } finally {
      if (session.isEmpty()) {
        endLoan();
      }
    }
  }

  /** As many sessions as are allowed, up to this number. */
  List<PostgresSession> lend(int wanted) {
    List<PostgresSession> lent = new ArrayList<>();
    try {
      Stream.generate(this::lend)
          .limit(wanted)
          .takeWhile(Optional::isPresent)
          .forEachOrdered(session -> lent.add(session.orElseThrow()));
      return lent;
    } catch (RuntimeException e) {
      lent.forEach(this::giveBack);
      throw e;
    }
  }

  /** Keeps the session for the next borrower. It must have no transaction open. */
  public void giveBack(PostgresSession session) {
    idle.add(session);
    unlent.release();
    if (threads.isShutdown()) {
      closeIdle();
    }
  }

  /** Ends the loan of a session that its borrower has closed. */
  public void endLoan() {
    unlent.release();
  }

  CompletableFuture<Void> inBackground(Runnable work) {
    return CompletableFuture.runAsync(work, threads);
  }

  @Override
  public void close() {
    threads.shutdown();
    closeIdle();
  }

  private void closeIdle() {
    for (PostgresSession session = idle.poll(); session != null; session = idle.poll()) {
      session.close();
    }
  }
}
