package espelho.encode.value;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.HexFormat;

/** {@code bytea}, from bytes or from base64. */
final class ByteaWriter extends ValueWriter {
  ByteaWriter() {
    super("base64");
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    ByteBuffer base64 = ByteBuffer.wrap(utf8, from, to - from);
    if (Utf8.endOfPlainText(utf8, from, to) < to) {
      // Strip only line breaks: the JDK's MIME decoder would ignore every other invalid character.
      base64 = ByteBuffer.allocate(to - from);
      for (int at = from; at < to; at++) {
        if (utf8[at] != '\n' && utf8[at] != '\r') {
          base64.put(utf8[at]);
        }
      }
      base64.flip();
    }
    try {
      ByteBuffer decoded = Base64.getDecoder().decode(base64);
      int start = decoded.arrayOffset();
      out.put(decoded.array(), start, start + decoded.remaining());
    } catch (IllegalArgumentException quotesTheValue) {
      throw wrongKind();
    }
  }

  /** Rejected, although {@code 1234} and {@code true} happen to be valid base64. */
  @Override
  public void writeNumber(byte[] utf8, int from, int to, ByteOutput out) {
    throw wrongKind();
  }

  @Override
  public void writeBoolean(boolean value, ByteOutput out) {
    throw wrongKind();
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    if (value instanceof byte[] bytes) {
      out.put(bytes);
    } else {
      super.writeObject(value, out);
    }
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    return "\\x" + HexFormat.of().formatHex(wire, 0, length);
  }
}
