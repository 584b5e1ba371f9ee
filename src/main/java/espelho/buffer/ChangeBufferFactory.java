package espelho.buffer;

import espelho.model.Batch;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.io.Serializable;
import java.time.Clock;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The settings from which each table's {@link ChangeBuffer} is created.
 *
 * @param maxDeadLetters 0 if no source emits dead letters
 * @param tables by source name; a table that is absent uses upsert mode
 */
public record ChangeBufferFactory(int batchRows, int maxDeadLetters, Map<TableName, Table> tables)
    implements Serializable {

  /** {@code logIds} is for history mode: each log's id, by topic name or {@code Lsn.LOG}. */
  public record Table(TableMode mode, Map<String, String> logIds) implements Serializable {
    private static final Table PLAIN = new Table(TableMode.UPSERT, Map.of());
  }

  /** Creates a buffer for one checkpoint. The clock dates changes that have no source time. */
  public ChangeBuffer newBuffer(TableName table, Clock clock, Consumer<Batch> output) {
    Table plan = tables.getOrDefault(table, Table.PLAIN);
    ChangeBuffer rows =
        switch (plan.mode()) {
          case UPSERT -> new UpsertChangeBuffer(table, batchRows, output);
          case SOFT_DELETE -> new SoftDeleteChangeBuffer(table, batchRows, clock, output);
          case HISTORY -> new HistoryChangeBuffer(table, batchRows, plan.logIds(), clock, output);
        };
    if (maxDeadLetters > 0) {
      BatchGrouper rejected = new BatchGrouper(table, Batch.Kind.REFUSED, batchRows, output);
      rows = new DeadLetterChangeBuffer(table, rows, maxDeadLetters, rejected);
    }
    return new SharedKeyChangeBuffer(rows);
  }
}
