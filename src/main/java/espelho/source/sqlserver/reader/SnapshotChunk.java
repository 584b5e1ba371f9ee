package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.KeyRange;
import espelho.model.TableName;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/**
 * A key range of one table to load. Only the server compares keys, so only its sort order matters.
 *
 * @param ordinal from 0
 * @param streamStart taken before any row of the chunk was read, and kept across retries, so that
 *     the stream still deletes a row that a failed attempt emitted
 */
public record SnapshotChunk(
    TableName table, int ordinal, boolean last, ChunkBounds bounds, StreamPosition streamStart) {

  private static final int ENCRYPTED_BOUNDS = 3;
  private static final int CLEAR_BOUNDS = 2;

  /** Had one WHERE clause, possibly empty, in place of the seeks. */
  private static final int ONE_CONDITION = 1;

  SnapshotChunk withStreamStart(StreamPosition start) {
    return new SnapshotChunk(table, ordinal, last, bounds, start);
  }

  public byte[] toBytes() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      out.writeByte(bounds instanceof ChunkBounds.Encrypted ? ENCRYPTED_BOUNDS : CLEAR_BOUNDS);
      bounds.write(out);
      out.writeUTF(table.schema());
      out.writeUTF(table.name());
      out.writeInt(ordinal);
      out.writeBoolean(last);
      streamStart.write(out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public static SnapshotChunk of(byte[] bytes) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    int version = in.readByte();
    if (version == ONE_CONDITION) {
      return ofOneCondition(in);
    }
    ChunkBounds bounds =
        switch (version) {
          case ENCRYPTED_BOUNDS -> ChunkBounds.Encrypted.read(in);
          case CLEAR_BOUNDS -> ChunkBounds.Clear.read(in);
          default ->
              throw new IOException("A snapshot chunk was saved by a later release of Espelho.");
        };
    TableName table = new TableName(in.readUTF(), in.readUTF());
    return new SnapshotChunk(
        table, in.readInt(), in.readBoolean(), bounds, StreamPosition.read(in));
  }

  private static SnapshotChunk ofOneCondition(DataInputStream in) throws IOException {
    List<String> parameters = ChunkBounds.Clear.readParameters(in);
    TableName table = new TableName(in.readUTF(), in.readUTF());
    int ordinal = in.readInt();
    boolean last = in.readBoolean();
    KeyRange.Seek seek = new KeyRange.Seek(in.readUTF().replaceFirst("^ WHERE ", ""), parameters);
    ChunkBounds bounds = new ChunkBounds.Clear(new KeyRange(List.of(seek)));
    return new SnapshotChunk(table, ordinal, last, bounds, StreamPosition.read(in));
  }

  /** The bounds are row values, which stay out of logs. */
  @Override
  public String toString() {
    return "chunk " + ordinal + " of " + table;
  }
}
