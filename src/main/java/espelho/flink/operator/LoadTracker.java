package espelho.flink.operator;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.LoadState;
import espelho.commit.store.TablePhase;
import espelho.deadletter.DeadLetter;
import espelho.model.LogPositions;
import espelho.model.Op;
import espelho.model.SourceEvent;
import espelho.state.LoadStateSerializer;
import java.util.List;
import java.util.Objects;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Keeps each table's initial-load state, and orders it emptied the first time that it is seen. */
public final class LoadTracker extends KeyedProcessFunction<String, StreamMessage, StreamMessage> {

  private static final long serialVersionUID = 1L;

  /** Stands for the missing bound at either end of a table; real bounds get a prefix. */
  private static final String EDGE = "";

  private final @Nullable LogPositions logLoadEnd;
  private transient @Nullable States states;

  /**
   * @param chunks the upper bound of each loaded chunk, by its lower bound
   */
  private record States(ValueState<LoadState> load, MapState<String, String> chunks) {}

  /**
   * @param logLoadEnd where the load is part of the log, the log's end at submission: a table that
   *     sees no change is streaming from there on. Null where the load comes in chunks
   */
  public LoadTracker(@Nullable LogPositions logLoadEnd) {
    this.logLoadEnd = logLoadEnd;
  }

  @Override
  public void open(OpenContext context) {
    states =
        new States(
            getRuntimeContext()
                .getState(new ValueStateDescriptor<>("load", new LoadStateSerializer())),
            getRuntimeContext()
                .getMapState(new MapStateDescriptor<>("chunks", Types.STRING, Types.STRING)));
  }

  @Override
  public void processElement(StreamMessage message, Context context, Collector<StreamMessage> out)
      throws Exception {
    if (!(message instanceof StreamMessage.ForTable forTable)
        || forTable.table().equals(DeadLetter.NO_TABLE)) {
      out.collect(message);
      return;
    }
    ValueState<LoadState> load = requireNonNull(states).load;
    LoadState before = load.value();
    if (before == null) {
      out.collect(new StreamMessage.Empty(forTable.table()));
    }
    LoadState after = before != null ? before : new LoadState(TablePhase.LOADING, logLoadEnd, 0);
    if (message instanceof StreamMessage.Chunk chunk) {
      after = afterChunk(after, chunk.chunk()).backfilling(after.backfilling());
    } else if (message instanceof StreamMessage.Backfilling backfilling) {
      after = after.backfilling(backfilling.underWay());
    } else if (!(message instanceof StreamMessage.Open)) {
      after = endsTheLoad(after, message) ? after.in(TablePhase.STREAMING) : after;
      out.collect(message);
    }
    if (!after.equals(before)) {
      load.update(after);
      out.collect(new StreamMessage.Load(forTable.table(), after));
    }
  }

  private boolean endsTheLoad(LoadState state, StreamMessage message) {
    return logLoadEnd != null
        && state.phase() == TablePhase.LOADING
        && message instanceof StreamMessage.Block block
        && block.changes().stream().anyMatch(change -> change.op() != Op.READ);
  }

  private LoadState afterChunk(LoadState state, SourceEvent.ChunkLoaded chunk) throws Exception {
    MapState<String, String> chunks = requireNonNull(states).chunks;
    // A chunk read again after a restore must not shorten the run that it already began.
    if (!chunks.contains(bound(chunk.from())) || chunk.to() == null) {
      chunks.put(bound(chunk.from()), bound(chunk.to()));
    }
    LogPositions consistentAt =
        LogPositions.of(List.of(chunk.consistentAt()))
            .max(Objects.requireNonNullElse(state.streamsAt(), LogPositions.NONE));
    boolean loaded = state.phase() != TablePhase.LOADING || joinUp(chunks);
    if (loaded) {
      chunks.clear();
    }
    return new LoadState(
        loaded ? TablePhase.CATCHING_UP : TablePhase.LOADING,
        consistentAt,
        Math.max(state.estimatedRows(), chunk.estimatedTableRows()));
  }

  /** Follows the chunks from the first one, merging them as it goes so that no walk is repeated. */
  private static boolean joinUp(MapState<String, String> chunks) throws Exception {
    String end = chunks.get(EDGE);
    while (end != null && !end.equals(EDGE) && chunks.contains(end)) {
      String next = chunks.get(end);
      chunks.remove(end);
      chunks.put(EDGE, next);
      end = next;
    }
    return EDGE.equals(end);
  }

  private static String bound(@Nullable String value) {
    return value == null ? EDGE : "=" + value;
  }
}
