package espelho.flink.source;

import static java.util.Objects.requireNonNull;

import espelho.flink.operator.EncodingFailureHandler;
import espelho.flink.operator.StreamMessage;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import org.jspecify.annotations.Nullable;

/**
 * Polls the wrapped source reader while the {@link ByteBudget} lasts. A reader is the only place
 * that can hold data back and still let checkpoint barriers pass; blocking in a later operator
 * would deadlock.
 */
final class BudgetedReader<S extends SourceSplit> implements SourceReader<StreamMessage, S> {

  /** Barriers pass only between calls of pollNext, so this bounds how long one waits. */
  private static final int POLLS_PER_BURST = 1024;

  /** Changes are folded only within a burst, so one with hot keys is longer. */
  private static final int POLLS_PER_FOLDING_BURST = 8 * POLLS_PER_BURST;

  private final SourceReader<SourceEvent, S> reader;
  private final ByteBudget budget;
  private final BlockPackingOutput packer;
  private final EncodingFailureHandler failureHandler;
  private List<TableName> unannounced;
  private @Nullable ReaderOutput<StreamMessage> output;
  private CompletableFuture<Void> refilled = new CompletableFuture<>();

  BudgetedReader(
      SourceReader<SourceEvent, S> reader,
      int index,
      long budgetBytes,
      List<TableName> tables,
      Set<TableName> foldedTables,
      EncodingFailureHandler failureHandler) {
    this.failureHandler = failureHandler;
    this.reader = reader;
    budget = new ByteBudget(budgetBytes);
    packer =
        new BlockPackingOutput(
            index, budget, foldedTables, message -> requireNonNull(output).collect(message));
    unannounced = tables;
  }

  @Override
  public InputStatus pollNext(ReaderOutput<StreamMessage> downstream) throws Exception {
    output = downstream;
    // Announced together and before any row, so that one TRUNCATE can name every table.
    unannounced.forEach(table -> downstream.collect(new StreamMessage.TableAnnounced(table)));
    unannounced = List.of();
    InputStatus status = InputStatus.MORE_AVAILABLE;
    try {
      for (int i = 0; isWithinBurst(i) && status == InputStatus.MORE_AVAILABLE; i++) {
        status = budget.isSpent() ? InputStatus.NOTHING_AVAILABLE : reader.pollNext(packer);
      }
    } catch (Exception e) {
      throw failureHandler.classify(e);
    }
    packer.flush();
    return status;
  }

  private boolean isWithinBurst(int polls) {
    return polls < POLLS_PER_BURST || (polls < POLLS_PER_FOLDING_BURST && packer.isFolding());
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return budget.isSpent() ? refilled : reader.isAvailable();
  }

  @Override
  public List<S> snapshotState(long checkpointId) {
    budget.barrier(checkpointId);
    signalRefill();
    return reader.snapshotState(checkpointId);
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    budget.checkpointComplete(checkpointId);
    signalRefill();
    reader.notifyCheckpointComplete(checkpointId);
  }

  private void signalRefill() {
    CompletableFuture<Void> waiting = refilled;
    refilled = new CompletableFuture<>();
    waiting.complete(null);
  }

  @Override
  public void notifyCheckpointAborted(long checkpointId) throws Exception {
    reader.notifyCheckpointAborted(checkpointId);
  }

  @Override
  public void start() {
    reader.start();
  }

  @Override
  public void addSplits(List<S> splits) {
    reader.addSplits(splits);
  }

  @Override
  public void notifyNoMoreSplits() {
    reader.notifyNoMoreSplits();
  }

  @Override
  public void handleSourceEvents(org.apache.flink.api.connector.source.SourceEvent event) {
    reader.handleSourceEvents(event);
  }

  @Override
  public void close() throws Exception {
    reader.close();
  }
}
