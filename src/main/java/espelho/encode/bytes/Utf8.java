package espelho.encode.bytes;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Locale;

/** Operations on UTF-8 bytes. They reject invalid text, which String would silently replace. */
public final class Utf8 {
  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long HIGH_BITS = 0x8080808080808080L;
  private static final long ONES = 0x0101010101010101L;

  private Utf8() {}

  public static boolean isValid(byte[] bytes) {
    return isAscii(bytes) || decodes(bytes);
  }

  /** Most messages are ASCII, and decoding one would allocate more than twice its size. */
  private static boolean isAscii(byte[] bytes) {
    long seen = 0;
    int at = 0;
    for (; at <= bytes.length - Long.BYTES; at += Long.BYTES) {
      seen |= (long) WORDS.get(bytes, at);
    }
    for (; at < bytes.length; at++) {
      seen |= bytes[at];
    }
    return (seen & HIGH_BITS) == 0;
  }

  /** Runs the JDK's strict decoder in pieces, so that a large message is not held twice. */
  private static boolean decodes(byte[] bytes) {
    CharsetDecoder decoder = StandardCharsets.UTF_8.newDecoder();
    ByteBuffer rest = ByteBuffer.wrap(bytes);
    CharBuffer discarded = CharBuffer.allocate(Math.min(bytes.length, 4096));
    CoderResult result;
    do {
      result = decoder.decode(rest, discarded.clear(), true);
    } while (result.isOverflow());
    return !result.isError();
  }

  /** False if the text has an unpaired surrogate. */
  public static boolean canEncode(String text) {
    for (int at = 0; at < text.length(); at++) {
      if (Character.isSurrogate(text.charAt(at))) {
        if (!Character.isSupplementaryCodePoint(text.codePointAt(at))) {
          return false;
        }
        at++;
      }
    }
    return true;
  }

  public static byte[] encode(String text) {
    if (!canEncode(text)) {
      throw loneSurrogate();
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  public static BadValueException loneSurrogate() {
    return new BadValueException(
        "the text holds half of a surrogate pair, which UTF-8 cannot express",
        "Correct the value at its source, or list the field under exclude_columns.");
  }

  public static String decode(byte[] bytes, int from, int to) {
    return new String(bytes, from, to - from, StandardCharsets.UTF_8);
  }

  public static int codePoints(byte[] bytes, int from, int to) {
    int count = 0;
    for (int at = from; at < to; at++) {
      if ((bytes[at] & 0xc0) != 0x80) {
        count++;
      }
    }
    return count;
  }

  public static void copyWithoutNuls(byte[] bytes, int from, int to, ByteOutput out) {
    int start = from;
    for (int at = indexOfNul(bytes, start, to); at < to; at = indexOfNul(bytes, start, to)) {
      out.put(bytes, start, at);
      out.countRemovedNuls(1);
      start = at + 1;
    }
    out.put(bytes, start, to);
  }

  /** The index of the first NUL, or else {@code to}. */
  private static int indexOfNul(byte[] bytes, int from, int to) {
    int at = from;
    while (at <= to - Long.BYTES && below((long) WORDS.get(bytes, at), 1) == 0) {
      at += Long.BYTES;
    }
    while (at < to && bytes[at] != 0) {
      at++;
    }
    return at;
  }

  /** The index of the first quote, backslash or control character, or else {@code to}. */
  public static int endOfPlainText(byte[] bytes, int from, int to) {
    int at = from;
    for (; at + Long.BYTES <= to; at += Long.BYTES) {
      long word = (long) WORDS.get(bytes, at);
      long found =
          below(word, ' ') | below(word ^ (ONES * '"'), 1) | below(word ^ (ONES * '\\'), 1);
      if (found != 0) {
        return at + Long.numberOfTrailingZeros(found) / Byte.SIZE;
      }
    }
    while (at < to && (bytes[at] & 0xff) >= ' ' && bytes[at] != '"' && bytes[at] != '\\') {
      at++;
    }
    return at;
  }

  /** Sets the high bit of the first byte that is below the limit, and perhaps of later ones. */
  private static long below(long word, int limit) {
    return (word - ONES * limit) & ~word & HIGH_BITS;
  }

  /**
   * Whether the prefix is at this index. For short ones it is faster than {@code Arrays.equals}.
   */
  public static boolean startsWith(byte[] bytes, int from, byte[] prefix) {
    int last = prefix.length - Integer.BYTES;
    if (prefix.length > bytes.length - from) {
      return false;
    } else if (last < 0) {
      return Arrays.equals(bytes, from, from + prefix.length, prefix, 0, prefix.length);
    }
    int difference = (int) INTS.get(bytes, from + last) ^ (int) INTS.get(prefix, last);
    for (int at = 0; at < last; at += Integer.BYTES) {
      difference |= (int) INTS.get(bytes, from + at) ^ (int) INTS.get(prefix, at);
    }
    return difference == 0;
  }

  /** The index of the first byte that is not white space. */
  public static int trimmedStart(byte[] bytes, int from, int to) {
    int at = from;
    while (at < to && isSpace(bytes[at])) {
      at++;
    }
    return at;
  }

  public static int trimmedEnd(byte[] bytes, int from, int to) {
    int at = to;
    while (at > from && isSpace(bytes[at - 1])) {
      at--;
    }
    return at;
  }

  /** The trimmed, lower-case text, for matching keywords; empty if it is too long to be one. */
  public static String keyword(byte[] bytes, int from, int to) {
    int start = trimmedStart(bytes, from, to);
    int end = trimmedEnd(bytes, start, to);
    return end - start > 16 ? "" : decode(bytes, start, end).toLowerCase(Locale.ROOT);
  }

  private static boolean isSpace(byte b) {
    return b == ' ' || b == '\t' || b == '\n' || b == '\r';
  }
}
