package espelho.source.sqlserver.reader;

import espelho.model.RowKey;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Set;

/** A temporary file of the keys that the stream changes while a backfill has a chunk open. */
final class ChangedKeyFile implements AutoCloseable {
  private final SpillFile file;
  private long count;

  ChangedKeyFile() throws IOException {
    file = new SpillFile("espelho-backfill");
  }

  void add(RowKey key) throws IOException {
    file.out.writeInt(key.bytes().length);
    file.out.write(key.bytes());
    count++;
  }

  /** Removes the file's keys from a set. */
  void removeFrom(Set<RowKey> keys) throws IOException {
    DataInputStream in = file.read();
    for (long read = 0; read < count; read++) {
      keys.remove(new RowKey(in.readNBytes(in.readInt())));
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
