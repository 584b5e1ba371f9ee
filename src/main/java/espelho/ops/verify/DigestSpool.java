package espelho.ops.verify;

import espelho.model.EspelhoException;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A list of keys and digests that spills to a temporary file, readable only by its owner. */
final class DigestSpool implements AutoCloseable {
  private static final int BUFFER_BYTES = 128 << 10;
  private static final int FIXED_BYTES = 2 * Integer.BYTES + 2 * Long.BYTES;

  /** {@code part} is the source key range that the row came from. */
  record Entry(byte[] keyTuple, RowDigest digest, int part) {
    static Entry keyless(RowDigest digest) {
      return new Entry(new byte[0], digest, 0);
    }
  }

  private ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
  private @Nullable FileChannel file;
  private long count;
  private long bytes;

  /** Returns the number of entries so far. */
  synchronized long add(Entry entry) {
    int size = FIXED_BYTES + entry.keyTuple.length;
    if (buffer.remaining() < size) {
      spill();
      buffer = size > buffer.capacity() ? ByteBuffer.allocate(size) : buffer;
    }
    buffer
        .putInt(entry.keyTuple.length)
        .put(entry.keyTuple)
        .putLong(entry.digest.high())
        .putLong(entry.digest.low())
        .putInt(entry.part);
    bytes += size;
    return ++count;
  }

  synchronized long count() {
    return count;
  }

  synchronized long bytes() {
    return bytes;
  }

  /** Passes every entry to the consumer, and deletes the file. */
  synchronized void drain(Consumer<Entry> entries) {
    try {
      InputStream spilled =
          file == null ? InputStream.nullInputStream() : Channels.newInputStream(file.position(0));
      DataInputStream in =
          new DataInputStream(
              new BufferedInputStream(
                  new SequenceInputStream(
                      spilled, new ByteArrayInputStream(buffer.array(), 0, buffer.position())),
                  BUFFER_BYTES));
      ByteBuffer rest = ByteBuffer.allocate(FIXED_BYTES - Integer.BYTES);
      for (long left = count; left > 0; left--) {
        byte[] keyTuple = new byte[in.readInt()];
        in.readFully(keyTuple);
        in.readFully(rest.clear().array());
        entries.accept(
            new Entry(keyTuple, new RowDigest(rest.getLong(), rest.getLong()), rest.getInt()));
      }
    } catch (IOException e) {
      throw failure(e);
    }
    close();
  }

  @Override
  public synchronized void close() {
    try {
      if (file != null) {
        file.close();
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private void spill() {
    try {
      if (file == null) {
        file =
            FileChannel.open(
                Files.createTempFile("espelho-verify", null),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
      }
      for (buffer.flip(); buffer.hasRemaining(); ) {
        file.write(buffer);
      }
      buffer.clear();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private static EspelhoException failure(IOException cause) {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "A temporary file in %s cannot be used (%s). Free some space, or set -Djava.io.tmpdir in ESPELHO_JAVA_OPTS."
            .formatted(System.getProperty("java.io.tmpdir"), cause.getMessage()));
  }
}
