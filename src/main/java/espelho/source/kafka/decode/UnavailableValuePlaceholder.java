package espelho.source.kafka.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.encode.json.JsonSlice;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;

/** Recognizes Debezium's placeholder for an unchanged large value, in each type's form. */
public final class UnavailableValuePlaceholder {
  private static final String HEX_PREFIX = "hex:";

  private final String text;
  private final Set<String> strings;
  private final String uuid;
  private final List<String> numbers;
  private final int shortest;
  private final int longest;

  public UnavailableValuePlaceholder(String setting) {
    byte[] bytes =
        setting.matches(HEX_PREFIX + "(\\p{XDigit}{2})++")
            ? HexFormat.of().parseHex(setting, HEX_PREFIX.length(), setting.length())
            : setting.getBytes(UTF_8);
    text = new String(bytes, UTF_8);
    String hstore = "{\"" + text + "\":\"" + text + "\"}";
    String base64 = Base64.getEncoder().encodeToString(bytes);
    String urlSafe = Base64.getUrlEncoder().encodeToString(bytes);
    strings = Set.copyOf(List.of(text, hstore, base64, urlSafe, HexFormat.of().formatHex(bytes)));
    uuid = UUID.nameUUIDFromBytes(bytes).toString();
    numbers =
        IntStream.range(0, bytes.length).mapToObj(index -> String.valueOf(bytes[index])).toList();
    shortest = Math.min(bytes.length, uuid.length());
    // Leaves room for escapes and spacing. The bound only avoids decoding long values.
    longest = 16 * bytes.length + 64;
  }

  public boolean matches(JsonSlice value) {
    if (value.length() < shortest || value.length() > longest) {
      return false;
    }
    if (value.isString()) {
      return strings.contains(value.text());
    }
    List<String> parts = value.children().stream().map(JsonSlice::text).toList();
    if (value.isObject()) {
      return parts.equals(List.of(text)) && value.get(text).exists();
    }
    return parts.equals(numbers)
        || (parts.size() == 1 && (strings.contains(parts.get(0)) || uuid.equals(parts.get(0))));
  }
}
