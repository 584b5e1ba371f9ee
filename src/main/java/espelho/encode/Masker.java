package espelho.encode;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import espelho.encode.bytes.ByteOutput;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.JsonValue;
import espelho.encode.value.ValueWriter;
import espelho.model.ColumnType;
import espelho.model.Mask;
import espelho.model.MaskKey;
import espelho.model.TableShaping;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.HexFormat;
import javax.crypto.Mac;
import org.jspecify.annotations.Nullable;

/**
 * Masks values that are not null, giving UTF-8. A value is first written as it would be to a {@code
 * text} column, so its mask does not depend on its type or its source. Not thread-safe.
 */
final class Masker {
  private static final ColumnType TEXT = new ColumnType("text", "text", -1, false, null);

  private final ValueWriter textWriter = ValueWriter.of(TEXT, ZoneOffset.UTC);
  private final ByteOutput text = new ByteOutput();
  private final @Nullable Mac mac;

  Masker(TableShaping shaping) {
    MaskKey key = shaping.key();
    mac = key == null ? null : key.newMac();
  }

  byte[] maskJson(Mask mask, JsonValue value) {
    text.clear();
    if (readsValue(mask)) {
      value.write(textWriter, text);
    }
    return maskText(mask);
  }

  byte[] maskObject(Mask mask, Object value) {
    text.clear();
    if (readsValue(mask)) {
      textWriter.writeObject(value, text);
    }
    return maskText(mask);
  }

  /** How many NULs the last value lost before it was masked. A key may lose none. */
  int removedNuls() {
    return text.removedNuls();
  }

  /** A redacted value is not read, so it cannot be rejected. */
  private static boolean readsValue(Mask mask) {
    return !(mask instanceof Mask.Redact);
  }

  private byte[] maskText(Mask mask) {
    if (mask instanceof Mask.KeepLast keepLast) {
      return keepLast(keepLast.characters());
    } else if (mask instanceof Mask.Hash) {
      requireNonNull(mac).update(text.array(), 0, text.length());
      return HexFormat.of().formatHex(mac.doFinal()).getBytes(US_ASCII);
    }
    return Mask.Redact.TEXT.getBytes(US_ASCII);
  }

  private byte[] keepLast(int wanted) {
    byte[] utf8 = text.array();
    int characters = Utf8.codePoints(utf8, 0, text.length());
    int kept = characters > wanted ? wanted : 0;
    int from = text.length();
    for (int found = 0; found < kept; found += Utf8.codePoints(utf8, from, from + 1)) {
      from--;
    }
    int hidden = characters - kept;
    byte[] masked = new byte[hidden + text.length() - from];
    Arrays.fill(masked, 0, hidden, (byte) '*');
    System.arraycopy(utf8, from, masked, hidden, text.length() - from);
    return masked;
  }
}
