package espelho.buffer;

import espelho.model.Batch;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.io.Serializable;
import java.time.Clock;
import java.util.Map;
import java.util.function.Consumer;

/**
 * How each table is folded.
 *
 * @param maxDeadLetters 0 if no source lets a refused record through
 * @param tables by source name; one that is absent keeps its current rows
 */
public record BufferPlan(int batchRows, int maxDeadLetters, Map<TableName, Table> tables)
    implements Serializable {

  /**
   * @param logIds for a history: the id of each topic by its name, or that of {@link Lsn#LOG}
   */
  public record Table(TableMode mode, Map<String, String> logIds) implements Serializable {
    private static final Table PLAIN = new Table(TableMode.UPSERT, Map.of());
  }

  /** The clock dates the changes that the source does not. */
  public ChangeBuffer folder(TableName table, Clock clock, Consumer<Batch> output) {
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
