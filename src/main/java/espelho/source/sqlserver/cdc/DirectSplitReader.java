package espelho.source.sqlserver.cdc;

import espelho.model.EspelhoException;
import espelho.source.sqlserver.reader.AtomicEventGroup;
import espelho.source.sqlserver.reader.SubtaskReader;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.flink.cdc.connectors.base.config.JdbcSourceConfig;
import org.apache.flink.cdc.connectors.base.source.meta.split.ChangeEventRecords;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceRecords;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.base.source.reader.IncrementalSourceReaderContext;
import org.apache.flink.cdc.connectors.base.source.reader.IncrementalSourceSplitReader;
import org.apache.flink.cdc.connectors.base.source.utils.hooks.SnapshotPhaseHooks;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Flink CDC's split reader, changed to read on Flink's fetcher thread through {@link SubtaskReader}
 * instead of Debezium.
 *
 * <p>Upstream reads on an extra thread; if an {@code Error} kills that, the stream ends while the
 * job looks healthy (FLINK-38265). It also skips purged changes, ignores a table without a capture
 * instance, writes NULL over uncaptured columns, queries every table in every poll, and holds a
 * whole chunk or poll in memory.
 */
final class DirectSplitReader extends IncrementalSourceSplitReader<JdbcSourceConfig> {
  private final SubtaskReader reader;
  private final Duration pollInterval;

  private final Deque<SourceSplitBase> splits = new ArrayDeque<>();
  private final Semaphore wakeUps = new Semaphore(0);
  private boolean idle;

  DirectSplitReader(
      PlannedChunkDialect dialect,
      JdbcSourceConfig config,
      IncrementalSourceReaderContext context,
      SubtaskReader reader,
      Duration pollInterval) {
    super(
        context.getSourceReaderContext().getIndexOfSubtask(),
        dialect,
        config,
        context,
        SnapshotPhaseHooks.empty());
    this.reader = reader;
    this.pollInterval = pollInterval;
  }

  @Override
  public void handleSplitsChanges(SplitsChange<SourceSplitBase> change) {
    splits.addAll(change.splits());
  }

  @Override
  public RecordsWithSplitIds<SourceRecords> fetch() throws IOException {
    try {
      if (idle && wakeUps.tryAcquire(pollInterval.toNanos(), TimeUnit.NANOSECONDS)) {
        return nothing();
      }
      SourceSplitBase split = splits.element();
      return split.isSnapshotSplit() ? chunk(split) : stream(split);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    } catch (EspelhoException e) {
      if (!reader.isAborted()) {
        throw e;
      }
      // The reader is closing, and aborted the connection itself.
      idle = true;
      return nothing();
    }
  }

  @Override
  public void wakeUp() {
    wakeUps.release();
  }

  @Override
  public void close() throws IOException {
    if (!splits.isEmpty()) {
      reader.releaseFiles();
    }
  }

  private ChangeEventRecords chunk(SourceSplitBase split) throws IOException {
    List<AtomicEventGroup> groups =
        reader.read(PlannedChunkDialect.chunkOf(split.asSnapshotSplit()));
    if (groups.get(groups.size() - 1).reached() == null) {
      return ChangeEventRecords.forRecords(split.splitId(), records(groups));
    }
    splits.remove();
    return ChangeEventRecords.forSnapshotRecords(split.splitId(), records(groups));
  }

  private ChangeEventRecords stream(SourceSplitBase split) {
    List<AtomicEventGroup> groups =
        reader.pollStream(StreamOffset.positionOf(split.asStreamSplit().getStartingOffset()));
    idle = groups.isEmpty();
    return ChangeEventRecords.forRecords(split.splitId(), records(groups));
  }

  /**
   * Wraps each group in the record type that Flink CDC passes on. Debezium's own records turn NULL
   * into the column's default, and lose precision or range in several types.
   */
  private static Iterator<SourceRecords> records(List<AtomicEventGroup> groups) {
    return groups.stream()
        .map(
            group ->
                SourceRecords.fromSingleRecord(new SourceRecord(null, null, null, null, group)))
        .iterator();
  }

  private static ChangeEventRecords nothing() {
    return new ChangeEventRecords(null, null, Set.of());
  }
}
