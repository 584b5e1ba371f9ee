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

/** The versioned binary format of {@link CommitterState}, including its batches. */
final class CommitterStateSerializer {
  private static final int VERSION = 2;

  private CommitterStateSerializer() {}

  static void write(CommitterState state, DataOutput out) throws IOException {
    out.writeByte(VERSION);
    out.writeUTF(state.lineage());
    writePosition(state.lastApplied(), out);
    ModelCodec.writeAll(state.pending(), out, CommitterStateSerializer::writeCommittable);
  }

  static CommitterState read(DataInput in) throws IOException {
    int version = in.readByte();
    ImmutableSerializer.checkVersion("The committer's state", version, VERSION);
    return new CommitterState(
        in.readUTF(),
        readPosition(in),
        ModelCodec.readAll(in, from -> readCommittable(from, version)));
  }

  private static void writeCommittable(Committable committable, DataOutput out) throws IOException {
    writePosition(committable.end(), out);
    ModelCodec.writeAll(committable.tablesToEmpty(), out, ModelCodec::writeTable);
    ModelCodec.writeAll(
        committable.steps(),
        out,
        (step, to) -> ModelCodec.writeAll(step, to, ModelCodec::writeBatch));
    writeByTable(committable.loadStates(), out, ModelCodec::writeLoadState);
    ModelCodec.writeAll(committable.backfilled(), out, ModelCodec::writeTable);
    writeByTable(committable.skipped(), out, ModelCodec::writeSkippedCounts);
    out.writeLong(committable.oldestSourceMillis());
  }

  private static Committable readCommittable(DataInput in, int version) throws IOException {
    return new Committable(
        readPosition(in),
        new TreeSet<>(ModelCodec.readAll(in, ModelCodec::readTable)),
        ModelCodec.readAll(in, from -> ModelCodec.readAll(from, ModelCodec::readBatch)),
        readByTable(in, ModelCodec::readLoadState),
        version < 2 ? Set.of() : new TreeSet<>(ModelCodec.readAll(in, ModelCodec::readTable)),
        readByTable(in, ModelCodec::readSkippedCounts),
        in.readLong());
  }

  private static void writePosition(CommitPosition position, DataOutput out) throws IOException {
    out.writeUTF(position.commitId());
    ModelCodec.writePositions(position.positions(), out);
  }

  private static CommitPosition readPosition(DataInput in) throws IOException {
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
