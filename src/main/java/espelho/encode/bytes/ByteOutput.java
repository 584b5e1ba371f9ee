package espelho.encode.bytes;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** A reusable, growable, big-endian byte buffer. It counts the NULs removed from text. */
public final class ByteOutput {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
  private static final int INITIAL_BYTES = 256;

  /** A larger array is released on clear: every table has buffers, so they must not stay large. */
  private static final int RETAINED_BYTES = 64 << 10;

  private byte[] bytes = new byte[INITIAL_BYTES];
  private int length;
  private int removedNuls;

  public void clear() {
    length = 0;
    removedNuls = 0;
    if (bytes.length > RETAINED_BYTES) {
      bytes = new byte[INITIAL_BYTES];
    }
  }

  /** The backing array, valid until the next write. */
  public byte[] array() {
    return bytes;
  }

  public int length() {
    return length;
  }

  public void truncate(int newLength) {
    length = newLength;
  }

  public int removedNuls() {
    return removedNuls;
  }

  public void countRemovedNuls(int count) {
    removedNuls += count;
  }

  public void putByte(int value) {
    reserve(1);
    bytes[length++] = (byte) value;
  }

  public void putShort(int value) {
    reserve(Short.BYTES);
    bytes[length++] = (byte) (value >> 8);
    bytes[length++] = (byte) value;
  }

  public void putInt(int value) {
    reserve(Integer.BYTES);
    setInt(length, value);
    length += Integer.BYTES;
  }

  public void setInt(int at, int value) {
    INTS.set(bytes, at, value);
  }

  public void putLong(long value) {
    reserve(Long.BYTES);
    LONGS.set(bytes, length, value);
    length += Long.BYTES;
  }

  public void put(byte[] source, int from, int to) {
    reserve(to - from);
    System.arraycopy(source, from, bytes, length, to - from);
    length += to - from;
  }

  public void put(byte[] source) {
    put(source, 0, source.length);
  }

  public void put(String text) {
    put(text.getBytes(StandardCharsets.UTF_8));
  }

  public byte[] toByteArray() {
    return Arrays.copyOf(bytes, length);
  }

  private void reserve(int more) {
    if (more > bytes.length - length) {
      // The slack keeps the small fields after a huge one from doubling the array.
      bytes = Arrays.copyOf(bytes, Math.max(length + more + RETAINED_BYTES / 4, length * 2));
    }
  }
}
