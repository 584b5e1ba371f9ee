package espelho.connector.postgres.write;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget.Outcome;
import espelho.config.PostgresSettings.ApplyMode;
import espelho.connector.postgres.session.PostgresSession;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies a commit's changes: in one {@link CommitTransaction} or, under {@code apply: parallel},
 * as a {@link SplitCommit}. Either can be written ahead of the call that commits it.
 */
public final class ChangeApplier {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeApplier.class);

  /**
   * After a failed split, its table is kept whole for this many commits, as the cause may recur.
   */
  private static final int COMMITS_AFTER_FAILURE = 20;

  private static final Set<Batch.Kind> DIVISIBLE = Set.of(Batch.Kind.DELETE, Batch.Kind.UPSERT);

  private record Prewritten(
      List<List<Batch>> steps, BlockedRowWaitPolicy policy, PendingCommit commit) {
    boolean isFor(List<List<Batch>> wanted, BlockedRowWaitPolicy wait) {
      return steps.equals(wanted)
          && policy.rows().equals(wait.rows())
          && policy.overdueMillis() == wait.overdueMillis();
    }
  }

  private final PostgresSession first;
  private final LockedTables tables;
  private final DeadLetterSink.@Nullable Factory sinkFactory;
  private final ExtraSessions sessions;
  private final ApplyMode mode;

  /** By target table, the number of the last commit in which it is kept whole. */
  private final Map<TableName, Long> wholeUntil = new HashMap<>();

  private long commits;
  private boolean hasSplit;
  private @Nullable Prewritten prewritten;

  public ChangeApplier(
      PostgresSession first,
      LockedTables tables,
      DeadLetterSink.@Nullable Factory sinkFactory,
      ExtraSessions sessions,
      ApplyMode mode) {
    this.first = first;
    this.tables = tables;
    this.sinkFactory = sinkFactory;
    this.sessions = sessions;
    this.mode = mode;
  }

  /** Nothing else may use the first session until {@link #apply} or {@link #rollBack}. */
  public void prewrite(List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    rollBack();
    PendingCommit commit = writeInParts(steps, wait).orElse(null);
    if (commit == null) {
      CommitTransaction whole = transaction(first, steps, wait);
      whole.writeUncommitted(false);
      commit = whole;
    }
    prewritten = new Prewritten(steps, wait, commit);
  }

  public Outcome apply(
      List<List<Batch>> steps, BlockedRowWaitPolicy wait, PendingCommit.BeforeCommit beforeCommit) {
    PendingCommit commit;
    if (prewritten != null && prewritten.isFor(steps, wait)) {
      commit = prewritten.commit;
      prewritten = null;
    } else {
      rollBack();
      commit = writeInParts(steps, wait).orElseGet(() -> transaction(first, steps, wait));
    }
    commits++;
    return commit.commit(beforeCommit);
  }

  /** Undoes the prewrite, if there is one. */
  public void rollBack() {
    if (prewritten != null) {
      prewritten.commit.rollBack();
      prewritten = null;
    }
  }

  /** Empty if the commit is not to be split, or if a part failed and all were rolled back. */
  private Optional<PendingCommit> writeInParts(List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    if (mode == ApplyMode.ATOMIC || steps.size() != 1) {
      return Optional.empty();
    }
    CommitSplitter splitter =
        new CommitSplitter(steps.get(0), table -> isDivisible(table, wait), this::keyFields);
    List<PostgresSession> extra = sessions.lend(splitter.usefulParts() - 1);
    if (extra.isEmpty()) {
      return Optional.empty();
    }
    List<List<Batch>> parts = splitter.split(1 + extra.size());
    List<CommitTransaction> others = new ArrayList<>();
    for (PostgresSession session : extra) {
      others.add(
          transaction(session, List.of(parts.get(others.size() + 1)), wait.withRows(Map.of())));
    }
    SplitCommit commit =
        new SplitCommit(sessions, transaction(first, List.of(parts.get(0)), wait), others);
    if (!commit.writeUncommitted()) {
      Set<TableName> failed = commit.failedTables();
      failed.forEach(table -> wholeUntil.put(table, commits + COMMITS_AFTER_FAILURE));
      LOG.info(
          "A part of a split commit waited for a lock or was refused{}. Repeating the commit in one transaction.",
          failed.isEmpty() ? "" : " in " + failed);
      return Optional.empty();
    }
    logSplit(steps.get(0), parts.size());
    return Optional.of(commit);
  }

  private void logSplit(List<Batch> step, int parts) {
    String line = "Split a commit of {} rows into {} transactions, as apply: parallel allows.";
    long rows = step.stream().mapToLong(Batch::rows).sum();
    if (hasSplit) {
      LOG.debug(line, rows, parts);
    } else {
      LOG.info(line, rows, parts);
    }
    hasSplit = true;
  }

  /**
   * Whether a table's batches can be written in any transactions, and again after a crash. A
   * trigger's effects would be repeated, and blocked rows are stored with the commit record.
   */
  private boolean isDivisible(List<Batch> batches, BlockedRowWaitPolicy wait) {
    TableName source = batches.get(0).table();
    if (source.equals(DeadLetter.NO_TABLE) || wait.rows().containsKey(source)) {
      return false;
    }
    TableWriter writer = tables.writer(source);
    return writer.table().triggers().isEmpty()
        && commits > wholeUntil.getOrDefault(writer.table().name(), -1L)
        && batches.stream()
            .allMatch(batch -> DIVISIBLE.contains(batch.kind()) && !batch.shape().hasSourceKey());
  }

  private int[] keyFields(Batch batch) {
    TableWriter writer = tables.writer(batch.table());
    List<BatchColumn> fields = BatchColumn.match(batch.shape(), writer.table());
    return writer.key().stream()
        .flatMap(key -> fields.stream().filter(field -> field.column().target().equals(key)))
        .mapToInt(BatchColumn::position)
        .toArray();
  }

  private CommitTransaction transaction(
      PostgresSession session, List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    return new CommitTransaction(session, tables, sinkFactory, steps, wait);
  }
}
