package espelho.connector.postgres.write;

import espelho.commit.store.BlockedRows;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget.Outcome;
import espelho.connector.postgres.session.PostgresSession;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Writes a commit's steps once, in the caller's transaction, with their blocked rows and dead
 * letters. It holds the state that a rollback discards.
 */
final class WriteAttempt {
  private final PostgresSession session;
  private final LockedTables tables;
  private final @Nullable DeadLetterSink deadLetters;
  private final BlockedRowWaitPolicy wait;
  private final boolean bisecting;

  /** Each step's batches for each table, in the order of writing. */
  private final List<Map.Entry<TableName, List<Batch>>> groups;

  private final Map<TableName, Integer> lastGroups = new HashMap<>();
  private final Map<TableName, WriteCounts> written = new HashMap<>();
  private final Map<TableName, List<BlockedRows>> blocked;
  private @Nullable TableName writing;

  WriteAttempt(
      PostgresSession session,
      LockedTables tables,
      DeadLetterSink.@Nullable Factory sinkFactory,
      List<List<Batch>> steps,
      BlockedRowWaitPolicy wait,
      boolean bisecting)
      throws SQLException {
    this.session = session;
    this.tables = tables;
    this.wait = wait;
    this.bisecting = bisecting;
    deadLetters = sinkFactory == null ? null : sinkFactory.open(session, tables);
    blocked = new TreeMap<>(wait.rows());
    groups = steps.stream().flatMap(step -> byTable(step).entrySet().stream()).toList();
    for (int group = 0; group < groups.size(); group++) {
      lastGroups.put(groups.get(group).getKey(), group);
    }
  }

  /** The target table that is being written. Null before the first and after the last. */
  @Nullable TableName writing() {
    return writing;
  }

  Outcome write(PendingCommit.BeforeCommit beforeCommit) throws SQLException {
    Outcome outcome = write();
    beforeCommit.accept(outcome);
    return outcome;
  }

  Outcome write() throws SQLException {
    for (int group = 0; group < groups.size(); group++) {
      TableName source = groups.get(group).getKey();
      boolean lastStep = Objects.equals(lastGroups.get(source), group);
      write(source, groups.get(group).getValue(), lastStep, false);
    }
    for (Map.Entry<TableName, List<BlockedRows>> table : wait.rows().entrySet()) {
      if (!lastGroups.containsKey(table.getKey())
          && table.getValue().stream()
              .anyMatch(rows -> rows.sinceMillis() <= wait.overdueMillis())) {
        write(table.getKey(), List.of(), true, false);
      }
    }
    if (wait.withRows(blocked).isOverLimit()) {
      rejectAllBlocked();
    }
    if (deadLetters != null) {
      deadLetters.checkLimit();
    }
    writing = null;
    return new Outcome(written, blocked);
  }

  private void rejectAllBlocked() throws SQLException {
    try {
      for (TableName source : List.copyOf(blocked.keySet())) {
        write(source, List.of(), true, true);
      }
    } catch (EspelhoException e) {
      throw e.kind() != EspelhoException.Kind.BAD_RECORD
          ? e
          : new EspelhoException(
              e.kind(),
              e.getMessage()
                  + " The rows that wait for a unique value have outgrown a quarter of buffer_mb; if later changes free those values, raising it is enough.");
    }
  }

  private void write(TableName source, List<Batch> batches, boolean lastStep, boolean allOverdue)
      throws SQLException {
    List<Batch> rows = rowsOf(batches);
    if (!rows.isEmpty() || blocked.containsKey(source)) {
      TableWriter writer = tables.writer(source);
      writing = writer.table().name();
      BlockedRowBuffer waiting =
          new BlockedRowBuffer(writer, blocked.getOrDefault(source, List.of()), wait);
      if (allOverdue || !waiting.canMatch(rows)) {
        BlockedRowBuffer overdue =
            new BlockedRowBuffer(writer, waiting.rows(), BlockedRowWaitPolicy.NONE);
        BisectingWriter retry = new BisectingWriter(session, writer, deadLetters, overdue);
        count(source, retry.write(List.of(), true));
        noteWritten(source, List.of());
        waiting.keepOnly(Set.of());
      }
      boolean hasLaterDeadLetter =
          deadLetters != null
              && waiting.makeOverdueFor(deadLettersIn(batches), deadLetters.sourceTimeZone());
      rows = waiting.absorb(rows);
      if (!bisecting) {
        for (Batch batch : rows) {
          count(source, writer.write(session, batch));
        }
      }
      if (bisecting || !waiting.isEmpty()) {
        BisectingWriter slow = new BisectingWriter(session, writer, deadLetters, waiting);
        count(source, slow.write(bisecting ? rows : List.of(), lastStep || hasLaterDeadLetter));
      }
      blocked.compute(source, (same, before) -> waiting.isEmpty() ? null : waiting.rows());
    }
    noteWritten(source, batches);
  }

  private void count(TableName source, WriteCounts more) {
    written.merge(source, more, WriteCounts::plus);
  }

  private void noteWritten(TableName source, List<Batch> batches) throws SQLException {
    if (deadLetters != null) {
      deadLetters.written(source, batches);
    }
  }

  private static List<DeadLetter> deadLettersIn(List<Batch> batches) {
    return batches.stream()
        .filter(batch -> batch.kind() == Batch.Kind.REFUSED)
        .flatMap(batch -> batch.split().stream())
        .map(row -> DeadLetter.read(row.tuples(), 0))
        .toList();
  }

  /** The batches that hold rows, without the records that the source rejected. */
  private List<Batch> rowsOf(List<Batch> batches) {
    Batch last = batches.isEmpty() ? null : batches.get(batches.size() - 1);
    if (last != null && last.kind() == Batch.Kind.REFUSED && deadLetters == null) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The job's state holds a record from %s that was refused, and is waiting to become a dead letter. Set on_bad_record: dead_letter for one more run."
              .formatted(last.positions().get(0)));
    }
    return batches.stream().filter(batch -> batch.kind() != Batch.Kind.REFUSED).toList();
  }

  private static Map<TableName, List<Batch>> byTable(List<Batch> step) {
    return step.stream()
        .sorted(Comparator.comparing(Batch::kind))
        .collect(Collectors.groupingBy(Batch::table, TreeMap::new, Collectors.toList()));
  }
}
