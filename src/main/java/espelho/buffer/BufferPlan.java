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
public record BufferPlan(int batchRows, int maxDeadLetters, Map<TableName, Table> tables)
    implements Serializable {

  /**
   * One table's settings.
   *
   * @param logIds for history mode: the log id of each topic by name, or that of {@link
   *     espelho.model.Lsn#LOG}
   */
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
    return maxDeadLetters == 0
        ? rows
        : new DeadLetterChangeBuffer(
            table,
            rows,
            maxDeadLetters,
            new BatchGrouper(table, Batch.Kind.REFUSED, batchRows, output));
  }
}
