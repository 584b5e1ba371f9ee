package espelho.lab.sqlserver.tds;

import java.util.Arrays;

/** A growing buffer with TDS's little-endian primitives. */
final class TdsBuffer {
  private byte[] data = new byte[256];
  private int size;

  TdsBuffer u8(int value) {
    return number(value, 1);
  }

  TdsBuffer u16(int value) {
    return number(value, 2);
  }

  TdsBuffer u32(long value) {
    return number(value, 4);
  }

  TdsBuffer number(long value, int length) {
    reserve(length);
    for (int i = 0; i < length; i++) {
      data[size++] = (byte) (value >> (8 * i));
    }
    return this;
  }

  TdsBuffer raw(byte[] bytes) {
    reserve(bytes.length);
    System.arraycopy(bytes, 0, data, size, bytes.length);
    size += bytes.length;
    return this;
  }

  /** Copies code units one by one, because a charset encoder would replace a lone surrogate. */
  TdsBuffer utf16(String text) {
    reserve(2 * text.length());
    for (int i = 0; i < text.length(); i++) {
      data[size++] = (byte) text.charAt(i);
      data[size++] = (byte) (text.charAt(i) >> 8);
    }
    return this;
  }

  /** B_VARCHAR. */
  TdsBuffer shortText(String text) {
    return u8(text.length()).utf16(text);
  }

  /** US_VARCHAR. */
  TdsBuffer text(String text) {
    return u16(text.length()).utf16(text);
  }

  int size() {
    return size;
  }

  byte[] toArray() {
    return Arrays.copyOf(data, size);
  }

  void copyTo(int from, byte[] target, int at, int length) {
    System.arraycopy(data, from, target, at, length);
  }

  void discard(int count) {
    size -= count;
    System.arraycopy(data, count, data, 0, size);
  }

  private void reserve(int more) {
    if (size + more > data.length) {
      data = Arrays.copyOf(data, Math.max(size + more, 2 * data.length));
    }
  }
}
