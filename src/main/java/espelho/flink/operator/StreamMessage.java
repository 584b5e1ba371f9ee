package espelho.flink.operator;

import espelho.commit.store.LoadState;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.SourceEvent;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import java.util.List;

/** What travels between the operators. None of it is stored, because checkpoints are aligned. */
public sealed interface StreamMessage {

  /** A message about one source table, which goes wherever that table's state is. */
  sealed interface ForTable extends StreamMessage {
    TableName table();
  }

  /** Sent for every table after every start, so that even a silent table is reached. */
  record Open(TableName table) implements ForTable {}

  /** Changes to one table, in source order. Rows cross the network in blocks, not one by one. */
  record Block(TableName table, List<Change> changes) implements ForTable {}

  record Truncated(TableName table, SourcePosition position) implements ForTable {}

  record Chunk(SourceEvent.ChunkLoaded chunk) implements ForTable {
    @Override
    public TableName table() {
      return chunk.table();
    }
  }

  record NewColumn(SourceEvent.NewColumn column) implements StreamMessage {}

  record Backfilling(TableName table, boolean underWay) implements ForTable {}

  /** The order to empty a table before its load. */
  record Empty(TableName table) implements ForTable {}

  record Load(TableName table, LoadState state) implements ForTable {}

  record Folded(Batch batch) implements ForTable {
    @Override
    public TableName table() {
      return batch.table();
    }
  }

  /** The table's folder has emitted all that it held, because a barrier came. */
  record Flushed(TableName table) implements ForTable {}

  record LeftOut(TableName table, SkippedCounts tally) implements ForTable {}

  /** How far a reader has come, and the age and the weight of the changes that it just sent. */
  record Reached(LogPositions positions, long oldestSourceMillis, long bytes)
      implements StreamMessage {}

  /** The source's condition, as one of its readers sees it. */
  record Health(int reader, SourceEvent.Health health) implements StreamMessage {}

  /** The key of the shuffle. Stored state is filed under it, so its spelling is fixed. */
  static String keyOf(StreamMessage message) {
    return message instanceof ForTable forTable
        ? forTable.table().schema() + '\0' + forTable.table().name()
        : "";
  }
}
