package espelho.source.sqlserver.reader;

import espelho.model.TableName;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A key range of one table to load. Only the server compares keys, so only its sort order matters.
 *
 * @param ordinal from 0
 * @param condition a WHERE clause, possibly empty, with a text parameter for each question mark
 * @param streamStart taken before any row of the chunk was read, and kept across retries, so that
 *     the stream still deletes a row that a failed attempt emitted
 */
public record SnapshotChunk(
    TableName table,
    int ordinal,
    boolean last,
    String condition,
    List<String> parameters,
    StreamPosition streamStart) {

  private static final int VERSION = 1;

  SnapshotChunk withStreamStart(StreamPosition start) {
    return new SnapshotChunk(table, ordinal, last, condition, parameters, start);
  }

  public byte[] toBytes() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      out.writeByte(VERSION);
      out.writeInt(parameters.size());
      for (String parameter : parameters) {
        out.writeUTF(parameter);
      }
      out.writeUTF(table.schema());
      out.writeUTF(table.name());
      out.writeInt(ordinal);
      out.writeBoolean(last);
      out.writeUTF(condition);
      streamStart.write(out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public static SnapshotChunk of(byte[] bytes) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    if (in.readByte() != VERSION) {
      throw new IOException("A snapshot chunk was saved by a later release of Espelho.");
    }
    List<String> parameters = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      parameters.add(in.readUTF());
    }
    return new SnapshotChunk(
        new TableName(in.readUTF(), in.readUTF()),
        in.readInt(),
        in.readBoolean(),
        in.readUTF(),
        parameters,
        StreamPosition.read(in));
  }

  /** The bounds are row values, which stay out of logs. */
  @Override
  public String toString() {
    return "chunk " + ordinal + " of " + table;
  }
}
