package espelho.source.sqlserver.reader;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;

/** A temporary file that only its owner can read, unlinked at once where the system allows it. */
final class SpillFile implements AutoCloseable {
  final DataOutputStream out;
  private final FileChannel file;

  SpillFile(String prefix) throws IOException {
    file =
        FileChannel.open(
            Files.createTempFile(prefix, null),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE);
    out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file)));
  }

  /** Writes the length, and then the bytes. */
  void writeBytes(byte[] bytes) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  /** Reads from the start. Read to the end before writing again, since both share a position. */
  DataInputStream read() throws IOException {
    out.flush();
    return new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0))));
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
