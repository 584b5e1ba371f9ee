package espelho.postgres;

import espelho.commit.BlockedRows;
import espelho.commit.ConflictWait;
import espelho.commit.Target.Outcome;
import espelho.commit.Target.Written;
import espelho.model.Batch;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Spreads load batches over the first session and further ones, which it opens when needed. */
final class Loader implements AutoCloseable {

  /** Opens one more session under the locks. */
  interface Joiner {
    /** Empty if the server will not take another connection. */
    Optional<Session> join();
  }

  private final Session first;
  private final LiveTables tables;
  private final @Nullable LetterBox letters;
  private final int maxConnections;
  private final Joiner joiner;
  private final Queue<Session> idle = new ConcurrentLinkedQueue<>();
  private final ExecutorService threads = Executors.newCachedThreadPool(Loader::thread);

  Loader(
      Session first,
      LiveTables tables,
      @Nullable LetterBox letters,
      int maxConnections,
      Joiner joiner) {
    this.letters = letters;
    this.first = first;
    this.tables = tables;
    this.maxConnections = maxConnections;
    this.joiner = joiner;
  }

  /** Returns or fails only once no session is writing. */
  Outcome load(List<Batch> all, ConflictWait wait) {
    Run run = new Run(wait);
    List<Batch> batches = run.withoutBlockedKeys(all);
    run.waiting.addAll(batches);
    List<CompletableFuture<Void>> helpers = new ArrayList<>();
    for (int n = 1; n < Math.min(maxConnections, batches.size()); n++) {
      helpers.add(CompletableFuture.runAsync(() -> run.guard(() -> help(run)), threads));
    }
    run.guard(() -> run.drain(first));
    CompletableFuture.allOf(helpers.toArray(CompletableFuture<?>[]::new)).join();
    RuntimeException failure = run.failure.get();
    if (failure != null) {
      throw failure;
    }
    Map<TableName, List<BlockedRows>> blocked = Map.copyOf(run.blocked);
    if (wait.with(blocked).isOverLimit()) {
      Outcome rest =
          new Transaction(
                  first, tables, letters, List.of(), wait.with(blocked), Transaction.Ending.NONE)
              .commit();
      run.count(rest);
      blocked = rest.blocked();
    }
    return new Outcome(Map.copyOf(run.written), blocked);
  }

  @Override
  public void close() {
    threads.shutdown();
    idle.forEach(Session::close);
  }

  private void help(Run run) {
    Optional<Session> session = Optional.ofNullable(idle.poll()).or(joiner::join);
    if (session.isEmpty()) {
      return;
    }
    try {
      run.drain(session.get());
    } finally {
      idle.add(session.get());
    }
  }

  private static Thread thread(Runnable task) {
    Thread thread = new Thread(task, "espelho-postgres-load");
    thread.setDaemon(true);
    return thread;
  }

  /** What the sessions share during one call. */
  private final class Run {
    private final ConflictWait wait;
    private final Queue<Batch> waiting = new ConcurrentLinkedQueue<>();
    private final Map<TableName, List<BlockedRows>> blocked;
    private final Map<TableName, Written> written = new ConcurrentHashMap<>();
    private final AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();

    Run(ConflictWait wait) {
      this.wait = wait;
      blocked = new ConcurrentHashMap<>(wait.rows());
    }

    /** A blocked row stands for its key, so another load row with that key is not written. */
    List<Batch> withoutBlockedKeys(List<Batch> all) {
      List<Batch> batches = new ArrayList<>(all);
      wait.rows()
          .forEach(
              (source, rows) -> {
                List<Batch> own =
                    all.stream().filter(batch -> batch.table().equals(source)).toList();
                if (!own.isEmpty()) {
                  BlockedTable table = new BlockedTable(tables.writer(source), rows, wait);
                  batches.removeIf(batch -> batch.table().equals(source));
                  if (table.canMatch(own)) {
                    batches.addAll(table.absorb(own));
                    blocked.put(source, table.rows());
                  } else {
                    ConflictWait overdue = ConflictWait.NONE.with(Map.of(source, rows));
                    count(
                        new Transaction(
                                first, tables, letters, List.of(), overdue, Transaction.Ending.NONE)
                            .commit());
                    batches.addAll(own);
                    blocked.remove(source);
                  }
                }
              });
      return batches;
    }

    void drain(Session session) {
      for (Batch batch = waiting.poll(); batch != null; batch = waiting.poll()) {
        Outcome outcome =
            new Transaction(
                    session,
                    tables,
                    letters,
                    List.of(List.of(batch)),
                    wait.with(Map.of()),
                    Transaction.Ending.NONE)
                .commit();
        count(outcome);
        outcome
            .blocked()
            .forEach(
                (table, rows) ->
                    blocked.merge(
                        table,
                        rows,
                        (some, more) -> Stream.concat(some.stream(), more.stream()).toList()));
      }
    }

    void count(Outcome outcome) {
      outcome.written().forEach((table, counts) -> written.merge(table, counts, Written::plus));
    }

    void guard(Runnable work) {
      try {
        work.run();
      } catch (RuntimeException e) {
        failure.compareAndSet(null, e);
        waiting.clear();
      }
    }
  }
}
