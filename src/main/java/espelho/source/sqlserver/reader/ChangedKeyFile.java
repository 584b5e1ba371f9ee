package espelho.source.sqlserver.reader;

import espelho.model.RowKey;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.Set;

/** A temporary file of the keys that the stream changes while a backfill has a chunk open. */
final class ChangedKeyFile implements AutoCloseable {
  private final FileChannel file;
  private final DataOutputStream out;
  private long count;

  ChangedKeyFile() throws IOException {
    file =
        FileChannel.open(
            Files.createTempFile("espelho-backfill", null),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE);
    out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file)));
  }

  void add(RowKey key) throws IOException {
    out.writeInt(key.bytes().length);
    out.write(key.bytes());
    count++;
  }

  /**
   * Removes the file's keys from a set. Reading leaves the file positioned at its end, for
   * appending.
   */
  void removeFrom(Set<RowKey> keys) throws IOException {
    out.flush();
    DataInputStream in =
        new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0))));
    for (long read = 0; read < count; read++) {
      keys.remove(new RowKey(in.readNBytes(in.readInt())));
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
