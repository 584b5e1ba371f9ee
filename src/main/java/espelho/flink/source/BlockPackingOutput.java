package espelho.flink.source;

import espelho.flink.operator.StreamMessage;
import espelho.model.Change;
import espelho.model.KafkaOffset;
import espelho.model.LogPosition;
import espelho.model.LogPositions;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;

/** Stands where a source expects Flink's output, and packs its events into blocks by table. */
final class BlockPackingOutput implements ReaderOutput<SourceEvent> {

  static final int BLOCK_BYTES = 256 << 10;

  private final int reader;
  private final ByteBudget budget;
  private final Consumer<StreamMessage> output;
  private final Map<TableName, List<Change>> blocks = new LinkedHashMap<>();
  private final List<LogPosition> reached = new ArrayList<>();
  private long oldestSourceMillis;
  private long bytes;

  BlockPackingOutput(int reader, ByteBudget budget, Consumer<StreamMessage> output) {
    this.reader = reader;
    this.budget = budget;
    this.output = output;
  }

  @Override
  public void collect(SourceEvent event) {
    if (event instanceof Change change) {
      add(change);
    } else if (event instanceof SourceEvent.Progress progress) {
      reach(progress.position());
    } else if (event instanceof SourceEvent.Truncated truncated) {
      reach(truncated.position());
      flush();
      output.accept(new StreamMessage.Truncated(truncated.table(), truncated.position()));
    } else if (event instanceof SourceEvent.NewColumn column) {
      output.accept(new StreamMessage.NewColumn(column));
    } else if (event instanceof SourceEvent.Backfilling backfilling) {
      output.accept(new StreamMessage.Backfilling(backfilling.table(), backfilling.underWay()));
    } else if (event instanceof SourceEvent.ChunkLoaded chunk) {
      flush();
      output.accept(new StreamMessage.Chunk(chunk));
    } else {
      output.accept(new StreamMessage.Health(reader, (SourceEvent.Health) event));
    }
  }

  /** Emits all that is held. The reader calls this before it lets a barrier pass. */
  void flush() {
    blocks.forEach((table, changes) -> output.accept(new StreamMessage.Block(table, changes)));
    if (!reached.isEmpty() || bytes > 0) {
      output.accept(new StreamMessage.Reached(LogPositions.of(reached), oldestSourceMillis, bytes));
    }
    blocks.clear();
    reached.clear();
    oldestSourceMillis = 0;
    bytes = 0;
  }

  private void add(Change change) {
    blocks.computeIfAbsent(change.table(), table -> new ArrayList<>()).add(change);
    if (change.position() instanceof KafkaOffset offset) {
      reach(offset);
    }
    long millis = change.sourceMillis();
    if (millis > 0 && (oldestSourceMillis == 0 || millis < oldestSourceMillis)) {
      oldestSourceMillis = millis;
    }
    budget.spend(change.weight());
    bytes += change.weight();
    if (bytes >= BLOCK_BYTES) {
      flush();
    }
  }

  /** Messages come in long runs from one partition, and only each run's last offset matters. */
  private void reach(LogPosition position) {
    int last = reached.size() - 1;
    if (last >= 0
        && position instanceof KafkaOffset next
        && reached.get(last) instanceof KafkaOffset before
        && next.partition() == before.partition()
        && next.topic().equals(before.topic())) {
      reached.set(last, position);
    } else {
      reached.add(position);
    }
  }

  @Override
  public void collect(SourceEvent event, long timestamp) {
    collect(event);
  }

  @Override
  public SourceOutput<SourceEvent> createOutputForSplit(String splitId) {
    return this;
  }

  // The job has no event time, and keeps nothing by split.

  @Override
  public void emitWatermark(Watermark watermark) {}

  @Override
  public void markIdle() {}

  @Override
  public void markActive() {}

  @Override
  public void releaseOutputForSplit(String splitId) {}
}
