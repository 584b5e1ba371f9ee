package espelho.state;

import espelho.commit.Committable;
import espelho.commit.CommitterState;
import espelho.commit.store.CommitPosition;
import espelho.model.TableName;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** The stored form of the committer's state, batches and all. */
final class CommitterStateSerializer {
  private static final int VERSION = 2;

  private CommitterStateSerializer() {}

  static void write(CommitterState state, DataOutput out) throws IOException {
    out.writeByte(VERSION);
    out.writeUTF(state.lineage());
    writeMark(state.settled(), out);
    ModelCodec.writeAll(state.pending(), out, CommitterStateSerializer::writeCommit);
  }

  static CommitterState read(DataInput in) throws IOException {
    int version = in.readByte();
    ImmutableSerializer.checkVersion("The committer's state", version, VERSION);
    return new CommitterState(
        in.readUTF(), readMark(in), ModelCodec.readAll(in, from -> readCommit(from, version)));
  }

  private static void writeCommit(Committable commit, DataOutput out) throws IOException {
    writeMark(commit.end(), out);
    ModelCodec.writeAll(commit.empties(), out, ModelCodec::writeTable);
    ModelCodec.writeAll(
        commit.steps(), out, (step, to) -> ModelCodec.writeAll(step, to, ModelCodec::writeBatch));
    writeByTable(commit.loadStates(), out, ModelCodec::writeLoadState);
    ModelCodec.writeAll(commit.backfilled(), out, ModelCodec::writeTable);
    writeByTable(commit.tallies(), out, ModelCodec::writeTally);
    out.writeLong(commit.oldestSourceMillis());
  }

  private static Committable readCommit(DataInput in, int version) throws IOException {
    return new Committable(
        readMark(in),
        new TreeSet<>(ModelCodec.readAll(in, ModelCodec::readTable)),
        ModelCodec.readAll(in, from -> ModelCodec.readAll(from, ModelCodec::readBatch)),
        readByTable(in, ModelCodec::readLoadState),
        version < 2 ? Set.of() : new TreeSet<>(ModelCodec.readAll(in, ModelCodec::readTable)),
        readByTable(in, ModelCodec::readTally),
        in.readLong());
  }

  private static void writeMark(CommitPosition position, DataOutput out) throws IOException {
    out.writeUTF(position.commitId());
    ModelCodec.writePositions(position.positions(), out);
  }

  private static CommitPosition readMark(DataInput in) throws IOException {
    return new CommitPosition(in.readUTF(), ModelCodec.readPositions(in));
  }

  private static <T> void writeByTable(
      Map<TableName, T> values, DataOutput out, ModelCodec.Writer<T> writer) throws IOException {
    ModelCodec.writeAll(
        values.entrySet(),
        out,
        (entry, to) -> {
          ModelCodec.writeTable(entry.getKey(), to);
          writer.write(entry.getValue(), to);
        });
  }

  private static <T> Map<TableName, T> readByTable(DataInput in, ModelCodec.Reader<T> reader)
      throws IOException {
    Map<TableName, T> values = new TreeMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      values.put(ModelCodec.readTable(in), reader.read(in));
    }
    return values;
  }
}
