package espelho.encode.value;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import java.util.HexFormat;
import java.util.UUID;

/** {@code uuid}: 32 hexadecimal digits, with or without hyphens and braces. */
final class UuidWriter extends ValueWriter {
  private static final int DIGITS = 32;

  UuidWriter() {
    super("a UUID");
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    int at = Utf8.trimmedStart(utf8, from, to);
    int end = Utf8.trimmedEnd(utf8, at, to);
    if (end - at > DIGITS && utf8[at] == '{' && utf8[end - 1] == '}') {
      at++;
      end--;
    }
    for (int digits = 0; digits < DIGITS; digits += 4) {
      if (digits > 0 && at < end && utf8[at] == '-') {
        at++;
      }
      if (end - at < 4) {
        throw wrongKind();
      }
      int group = 0;
      for (int digit = 0; digit < 4; digit++) {
        group = (group << 4) | Character.digit(utf8[at++] & 0xff, 16);
      }
      if (group < 0) {
        throw wrongKind();
      }
      out.putShort(group);
    }
    if (at != end) {
      throw wrongKind();
    }
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    if (value instanceof UUID uuid) {
      out.putLong(uuid.getMostSignificantBits());
      out.putLong(uuid.getLeastSignificantBits());
    } else if (value instanceof String) {
      super.writeObject(value, out);
    } else {
      throw wrongKind();
    }
  }

  @Override
  public void appendKey(byte[] wire, int from, int to, ByteOutput key) {
    key.put(wire, from, to);
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    return HexFormat.of().formatHex(wire, 0, length);
  }
}
