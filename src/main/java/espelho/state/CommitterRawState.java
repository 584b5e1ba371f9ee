package espelho.state;

import espelho.commit.CommitterState;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.OperatorStateCheckpointOutputStream;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StatePartitionStreamProvider;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.jspecify.annotations.Nullable;

/**
 * Stores the committer's state as raw operator state. Flink 1.20 writes managed operator state one
 * byte at a time, and the target is idle while a checkpoint is written.
 */
public final class CommitterRawState {
  private static final int BUFFER_BYTES = 64 << 10;

  private CommitterRawState() {}

  /**
   * Returns the restored state, or null if the job starts without any.
   *
   * @param name registered as a managed state, so that it appears in every snapshot's metadata; raw
   *     state has no name
   */
  public static @Nullable CommitterState restore(StateInitializationContext context, String name)
      throws Exception {
    context
        .getOperatorStateStore()
        .getListState(new ListStateDescriptor<>(name, Types.STRING))
        .update(List.of(name));
    Iterator<StatePartitionStreamProvider> stored = context.getRawOperatorStateInputs().iterator();
    return stored.hasNext()
        ? CommitterStateSerializer.read(
            new DataInputStream(new BufferedInputStream(stored.next().getStream(), BUFFER_BYTES)))
        : null;
  }

  public static void snapshot(CommitterState state, StateSnapshotContext context) throws Exception {
    OperatorStateCheckpointOutputStream raw = context.getRawOperatorStateOutput();
    raw.startNewPartition();
    DataOutputStream out = new DataOutputStream(new BufferedOutputStream(raw, BUFFER_BYTES));
    CommitterStateSerializer.write(state, out);
    out.flush();
  }
}
