package espelho.encode.value;

import espelho.encode.bytes.ByteOutput;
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
    // Strip line breaks here: the JDK's MIME decoder would also ignore every other invalid
    // character.
    int start = from;
    ByteOutput joined = null;
    for (int at = from; at < to; at++) {
      if (utf8[at] == '\n' || utf8[at] == '\r') {
        joined = joined == null ? new ByteOutput() : joined;
        joined.put(utf8, start, at);
        start = at + 1;
      }
    }
    if (joined == null) {
      decode(ByteBuffer.wrap(utf8, from, to - from), out);
    } else {
      joined.put(utf8, start, to);
      decode(ByteBuffer.wrap(joined.array(), 0, joined.length()), out);
    }
  }

  private void decode(ByteBuffer base64, ByteOutput out) {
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
