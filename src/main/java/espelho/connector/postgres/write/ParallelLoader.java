package espelho.connector.postgres.write;

import espelho.commit.store.BlockedRows;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget.Outcome;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes load batches in parallel, one transaction each, opening extra sessions on demand. */
public final class ParallelLoader {
  private final PostgresSession first;
  private final LockedTables tables;
  private final DeadLetterSink.@Nullable Factory sinkFactory;
  private final ExtraSessions sessions;

  public ParallelLoader(
      PostgresSession first,
      LockedTables tables,
      DeadLetterSink.@Nullable Factory sinkFactory,
      ExtraSessions sessions) {
    this.sinkFactory = sinkFactory;
    this.first = first;
    this.tables = tables;
    this.sessions = sessions;
  }

  /** Returns or fails only once no session is writing. */
  public Outcome load(List<Batch> all, BlockedRowWaitPolicy wait) {
    Run run = new Run(wait);
    List<Batch> batches = run.withoutBlockedKeys(all);
    run.waiting.addAll(batches);
    List<CompletableFuture<Void>> helpers = new ArrayList<>();
    for (int n = Math.min(sessions.available(), batches.size() - 1); n > 0; n--) {
      helpers.add(
          sessions.inBackground(() -> run.recordingFailure(() -> drainInExtraSession(run))));
    }
    run.recordingFailure(() -> run.drain(first));
    CompletableFuture.allOf(helpers.toArray(CompletableFuture<?>[]::new)).join();
    RuntimeException failure = run.failure.get();
    if (failure != null) {
      throw failure;
    }
    Map<TableName, List<BlockedRows>> blocked = Map.copyOf(run.blocked);
    if (wait.withRows(blocked).isOverLimit()) {
      Outcome rest = commit(first, List.of(), wait.withRows(blocked));
      run.count(rest);
      blocked = rest.blocked();
    }
    return new Outcome(Map.copyOf(run.written), blocked);
  }

  private Outcome commit(
      PostgresSession session, List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    return new CommitTransaction(session, tables, sinkFactory, steps, wait).commit(outcome -> {});
  }

  private void drainInExtraSession(Run run) {
    PostgresSession session = sessions.lend().orElse(null);
    if (session != null) {
      try {
        run.drain(session);
      } finally {
        sessions.giveBack(session);
      }
    }
  }

  /** The state that the sessions share during one {@link #load}. */
  private final class Run {
    private final BlockedRowWaitPolicy wait;
    private final Queue<Batch> waiting = new ConcurrentLinkedQueue<>();
    private final Map<TableName, List<BlockedRows>> blocked;
    private final Map<TableName, WriteCounts> written = new ConcurrentHashMap<>();
    private final AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();

    Run(BlockedRowWaitPolicy wait) {
      this.wait = wait;
      blocked = new ConcurrentHashMap<>(wait.rows());
    }

    /** A blocked row already represents its key, so load rows with the same key are dropped. */
    List<Batch> withoutBlockedKeys(List<Batch> all) {
      List<Batch> batches = new ArrayList<>(all);
      for (Map.Entry<TableName, List<BlockedRows>> rows : wait.rows().entrySet()) {
        TableName source = rows.getKey();
        List<Batch> own = all.stream().filter(batch -> batch.table().equals(source)).toList();
        if (!own.isEmpty()) {
          BlockedRowBuffer table =
              new BlockedRowBuffer(tables.writer(source), rows.getValue(), wait);
          batches.removeIf(batch -> batch.table().equals(source));
          if (table.canMatch(own)) {
            batches.addAll(table.absorb(own));
            blocked.put(source, table.rows());
          } else {
            count(
                commit(first, List.of(), BlockedRowWaitPolicy.NONE.withRows(Map.ofEntries(rows))));
            batches.addAll(own);
            blocked.remove(source);
          }
        }
      }
      return batches;
    }

    void drain(PostgresSession session) {
      for (Batch batch = waiting.poll(); batch != null; batch = waiting.poll()) {
        Outcome outcome = commit(session, List.of(List.of(batch)), wait.withRows(Map.of()));
        count(outcome);
        BinaryOperator<List<BlockedRows>> concat =
            (some, more) -> Stream.concat(some.stream(), more.stream()).toList();
        outcome.blocked().forEach((table, rows) -> blocked.merge(table, rows, concat));
      }
    }

    void count(Outcome outcome) {
      outcome.written().forEach((table, counts) -> written.merge(table, counts, WriteCounts::plus));
    }

    void recordingFailure(Runnable work) {
      try {
        work.run();
      } catch (RuntimeException e) {
        failure.compareAndSet(null, e);
        waiting.clear();
      }
    }
  }
}
