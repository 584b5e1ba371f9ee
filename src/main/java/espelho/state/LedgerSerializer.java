package espelho.state;

import espelho.commit.Ledger;
import espelho.commit.Mark;
import espelho.commit.SealedCommit;
import espelho.model.TableName;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** The stored form of the committer's state, batches and all. */
final class LedgerSerializer {
  private static final int VERSION = 2;

  private LedgerSerializer() {}

  static void write(Ledger ledger, DataOutput out) throws IOException {
    out.writeByte(VERSION);
    out.writeUTF(ledger.lineage());
    writeMark(ledger.settled(), out);
    ModelCodec.writeAll(ledger.pending(), out, LedgerSerializer::writeCommit);
  }

  static Ledger read(DataInput in) throws IOException {
    int version = in.readByte();
    ImmutableSerializer.checkVersion("The committer's state", version, VERSION);
    return new Ledger(
        in.readUTF(), readMark(in), ModelCodec.readAll(in, from -> readCommit(from, version)));
  }

  private static void writeCommit(SealedCommit commit, DataOutput out) throws IOException {
    writeMark(commit.end(), out);
    ModelCodec.writeAll(commit.empties(), out, ModelCodec::writeTable);
    ModelCodec.writeAll(
        commit.steps(), out, (step, to) -> ModelCodec.writeAll(step, to, ModelCodec::writeBatch));
    writeByTable(commit.loadStates(), out, ModelCodec::writeLoadState);
    ModelCodec.writeAll(commit.backfilled(), out, ModelCodec::writeTable);
    writeByTable(commit.tallies(), out, ModelCodec::writeTally);
    out.writeLong(commit.oldestSourceMillis());
  }

  private static SealedCommit readCommit(DataInput in, int version) throws IOException {
    return new SealedCommit(
        readMark(in),
        new TreeSet<>(ModelCodec.readAll(in, ModelCodec::readTable)),
        ModelCodec.readAll(in, from -> ModelCodec.readAll(from, ModelCodec::readBatch)),
        readByTable(in, ModelCodec::readLoadState),
        version < 2 ? Set.of() : new TreeSet<>(ModelCodec.readAll(in, ModelCodec::readTable)),
        readByTable(in, ModelCodec::readTally),
        in.readLong());
  }

  private static void writeMark(Mark mark, DataOutput out) throws IOException {
    out.writeUTF(mark.commitId());
    ModelCodec.writePositions(mark.positions(), out);
  }

  private static Mark readMark(DataInput in) throws IOException {
    return new Mark(in.readUTF(), ModelCodec.readPositions(in));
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
