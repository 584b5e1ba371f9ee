package espelho.connector.postgres.write;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.DaemonThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A writer's sessions besides its first, up to {@code max_connections} in all, and threads to use
 * them on. They are opened on demand. Any thread may call it.
 */
public final class ExtraSessions implements AutoCloseable {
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
    Optional<PostgresSession> session = Optional.empty();
    try {
      session = Optional.ofNullable(idle.poll()).or(joiner);
      return session;
    } finally {
      if (session.isEmpty()) {
        unlent.release();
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
    idle.forEach(PostgresSession::close);
  }
}
