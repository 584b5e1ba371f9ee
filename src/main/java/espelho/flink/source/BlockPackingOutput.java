package espelho.flink.source;

import espelho.buffer.BlockFolder;
import espelho.flink.operator.StreamMessage;
import espelho.model.Change;
import espelho.model.KafkaOffset;
import espelho.model.LogPosition;
import espelho.model.LogPositions;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;

/** The wrapped reader's output: packs changes into blocks by table, and charges the budget. */
final class BlockPackingOutput implements ReaderOutput<SourceEvent> {

  static final int BLOCK_BYTES = 256 << 10;
  private static final int LANES = 2;

  private final int readerIndex;
  private final ByteBudget budget;
  private final Consumer<StreamMessage> output;
  private final BlockFolder blocks;
  private final List<LogPosition> positions = new ArrayList<>();
  private long oldestSourceMillis;
  private long bytes;

  BlockPackingOutput(
      int readerIndex,
      ByteBudget budget,
      Set<TableName> foldedTables,
      Consumer<StreamMessage> output) {
    blocks = new BlockFolder(foldedTables);
    this.readerIndex = readerIndex;
    this.budget = budget;
    this.output = output;
  }

  @Override
  public void collect(SourceEvent event) {
    if (event instanceof Change change) {
      recordProgressOf(change);
      add(change);
    } else if (event instanceof SourceEvent.FromLoad load) {
      if (load.event() instanceof Change change) {
        add(change);
      } else {
        add((SourceEvent.Truncated) load.event());
      }
    } else if (event instanceof SourceEvent.Progress progress) {
      recordPosition(progress.position());
    } else if (event instanceof SourceEvent.Truncated truncated) {
      recordPosition(truncated.position());
      add(truncated);
    } else if (event instanceof SourceEvent.LoadPaused) {
      flush();
      output.accept(new StreamMessage.LoadPaused());
    } else if (event instanceof SourceEvent.NewColumn column) {
      output.accept(new StreamMessage.NewColumn(column));
    } else if (event instanceof SourceEvent.WiderColumn column) {
      output.accept(new StreamMessage.WiderColumn(column));
    } else if (event instanceof SourceEvent.LoadStatus status) {
      flush();
      output.accept(new StreamMessage.LoadStatus(status));
    } else {
      output.accept(new StreamMessage.Health(readerIndex, (SourceEvent.Health) event));
    }
  }

  /** Emits what is buffered. Called at the end of each poll, so nothing is held at a barrier. */
  void flush() {
    blocks
        .drain()
        .forEach((table, changes) -> output.accept(new StreamMessage.ChangeBlock(table, changes)));
    if (!positions.isEmpty() || bytes > 0) {
      output.accept(
          new StreamMessage.ReaderProgress(LogPositions.of(positions), oldestSourceMillis, bytes));
    }
    positions.clear();
    oldestSourceMillis = 0;
    bytes = 0;
  }

  /** Whether it pays to read on before the next {@link #flush}. */
  boolean isFolding() {
    return blocks.foldsMost();
  }

  private void recordProgressOf(Change change) {
    if (change.position() instanceof KafkaOffset offset) {
      recordPosition(offset);
    }
    long millis = change.sourceMillis();
    if (millis > 0 && (oldestSourceMillis == 0 || millis < oldestSourceMillis)) {
      oldestSourceMillis = millis;
    }
  }

  private void add(SourceEvent.Truncated truncated) {
    flush();
    output.accept(new StreamMessage.Truncated(truncated.table(), truncated.position()));
  }

  private void add(Change change) {
    blocks.add(change);
    // A change that is folded away is charged too, so that a checkpoint covers no more of the log.
    budget.spend(change.weight());
    bytes += change.weight();
    if (blocks.bytes() >= BLOCK_BYTES) {
      flush();
    }
  }

  /**
   * Kafka messages come in long runs from one partition, each with a position in one lane or in
   * both; only each run's last offsets are kept.
   */
  private void recordPosition(LogPosition position) {
    for (int index = Math.max(0, positions.size() - LANES); index < positions.size(); index++) {
      if (position instanceof KafkaOffset next
          && positions.get(index) instanceof KafkaOffset before
          && next.partition() == before.partition()
          && next.topic().equals(before.topic())) {
        positions.set(index, next.isAfter(before) ? next : before);
        return;
      }
    }
    positions.add(position);
  }

  @Override
  public void collect(SourceEvent event, long timestamp) {
    collect(event);
  }

  @Override
  public SourceOutput<SourceEvent> createOutputForSplit(String splitId) {
    return this;
  }

  // The job has no event time and no per-split output state.

  @Override
  public void emitWatermark(Watermark watermark) {}

  @Override
  public void markIdle() {}

  @Override
  public void markActive() {}

  @Override
  public void releaseOutputForSplit(String splitId) {}
}
