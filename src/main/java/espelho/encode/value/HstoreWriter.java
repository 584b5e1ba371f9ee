package espelho.encode.value;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.JsonSlice;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;

/** {@code hstore}, from a JSON object or from its own text. */
final class HstoreWriter extends ValueWriter {
  /**
   * Text that starts as JSON never reaches PostgreSQL's parser, which would split it at any {@code
   * =>} and store the two halves as a pair.
   */
  private static final Pattern STARTS_AS_JSON =
      Pattern.compile("\\ufeff?\\s*+(\\{\\s*+(\"|}\\s*+$)|\\[\\s*+([\"{\\[]|[\\w.+-]++\\s*+,))");

  private static final int START_BYTES = 256;

  HstoreWriter() {
    super("a JSON object or hstore text");
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    if (!STARTS_AS_JSON
        .matcher(Utf8.decode(utf8, from, Math.min(to, from + START_BYTES)))
        .lookingAt()) {
      Utf8.copyWithoutNuls(utf8, from, to, out);
      return;
    }
    JsonSlice object = JsonSlice.objectOrMissing(Arrays.copyOfRange(utf8, from, to));
    if (!object.exists()) {
      throw wrongKind();
    }
    Set<String> keys = new HashSet<>();
    for (JsonSlice member : object.children()) {
      out.put(keys.isEmpty() ? "" : ", ");
      if (!keys.add(member.name().replace("\0", ""))) {
        throw BadValueException.malformed("the object has a key twice, and hstore would keep one");
      }
      writeQuoted(member.name(), out);
      out.put("=>");
      if (member.hasValue()) {
        writeQuoted(member.text(), out);
      } else {
        out.put("NULL");
      }
    }
  }

  private static void writeQuoted(String text, ByteOutput out) {
    byte[] quoted = Utf8.encode('"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
    Utf8.copyWithoutNuls(quoted, 0, quoted.length, out);
  }
}
