package espelho.encode;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import espelho.deadletter.DeadLetter;
import espelho.deadletter.DeadLetter.Status;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.JsonReader;
import espelho.encode.json.JsonSlice;
import espelho.encode.value.JavaValueText;
import espelho.encode.value.PostgisWriter;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Mask;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourcePosition;
import espelho.model.SpatialValue;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes dead letters of one table's rejected rows, and of unreadable messages. Not thread-safe. */
public final class DeadLetterFactory {

  /** An unreadable message is kept only for inspection; the topic has the rest of a longer one. */
  private static final int MAX_RAW_BYTES = 1 << 20;

  private static final Set<WireType> TAKE_STRUCTURES =
      Set.of(WireType.TEXT, WireType.JSON, WireType.JSONB, WireType.LITERAL);

  /** A field of a dead letter's payload or key, with its value as JSON. */
  public record Field(String name, String json) {

    /** Raw bytes: a string if they are UTF-8, else their length and base64. */
    public static Field ofBytes(String name, byte @Nullable [] bytes) {
      if (bytes == null) {
        return new Field(name, "null");
      }
      if (bytes.length <= MAX_RAW_BYTES && Utf8.isValid(bytes)) {
        return new Field(name, quote(Utf8.decode(bytes, 0, bytes.length)));
      }
      String base64 =
          Base64.getEncoder()
              .encodeToString(Arrays.copyOf(bytes, Math.min(bytes.length, MAX_RAW_BYTES)));
      return new Field(name, "{\"bytes\":" + bytes.length + ",\"base64\":\"" + base64 + "\"}");
    }

    public static Field ofObject(String name, List<Field> fields) {
      return new Field(name, object(fields));
    }
  }

  private final TableBinding binding;
  private final EncodedKeyReader keys;
  private final Masker masker;

  public DeadLetterFactory(TableBinding binding, ZoneId sourceTimeZone) {
    this.binding = binding;
    keys = new EncodedKeyReader(binding.key(), sourceTimeZone);
    masker = new Masker(binding.shaping());
  }

  /** The fields of a row of Java values, as passed to {@link TableEncoder#encodeValues}. */
  public List<Field> fields(List<String> names, @Nullable Object[] values) {
    return IntStream.range(0, values.length)
        .mapToObj(i -> new Field(names.get(i), json(names.get(i), values[i])))
        .toList();
  }

  /** The fields of a JSON object in valid UTF-8, as they were written. */
  public static List<Field> fields(JsonSlice object) {
    return object.children().stream()
        .map(field -> new Field(field.name(), new String(field.toBytes(), StandardCharsets.UTF_8)))
        .toList();
  }

  /** The dead letter of a message that holds no readable row, and so cannot be replayed. */
  public static Change ofUnreadableMessage(
      TableName table, SourcePosition position, EspelhoException rejection, Field... parts) {
    return DeadLetter.unreadable(String.valueOf(rejection.getMessage()), object(List.of(parts)))
        .asChange(table, RowKey.NONE, position);
  }

  /** The dead letter of a message in which the masked values cannot be found. It has no content. */
  public static Change ofUnmaskableMessage(
      TableName table, SourcePosition position, EspelhoException rejection) {
    String reason =
        "%s Its content cannot be masked, so it is not kept; the topic has it at %s."
            .formatted(rejection.getMessage(), position);
    return DeadLetter.unreadable(reason, DeadLetter.NO_CONTENT)
        .asChange(table, RowKey.NONE, position);
  }

  /**
   * The dead letter of a rejected row, masked and without its excluded fields. Rethrows the
   * rejection if the column mapping is at fault rather than the row.
   */
  public Change ofRow(
      Op op,
      List<Field> fields,
      SourcePosition position,
      long sourceMillis,
      EspelhoException rejection) {
    if (rejection.kind() != EspelhoException.Kind.BAD_RECORD) {
      throw rejection;
    }
    List<Field> payload = new ArrayList<>();
    Map<TargetColumn, String> values = new LinkedHashMap<>();
    boolean hasDuplicate = false;
    for (Field field : fields) {
      if (binding.rules().excludes(field.name())) {
        continue;
      }
      List<TargetColumn> columns = binding.rules().candidates(field.name(), binding.columns());
      if (columns.size() > 1 || binding.collidesWithMode(field.name())) {
        throw rejection;
      }
      if (!columns.isEmpty()) {
        Field masked = masked(field, columns.get(0));
        if (binding.shaping().hasMasks() && isMisplacedStructure(masked, columns.get(0))) {
          return ofUnmaskableMessage(binding.source(), position, rejection);
        }
        payload.add(masked);
        hasDuplicate |= values.put(columns.get(0), masked.json()) != null;
      } else if (!binding.shaping().hasMasks()) {
        // Under masks, a field without a column may be a masked one that was renamed, or hold one.
        payload.add(field);
      }
    }
    String key = hasDuplicate ? null : key(values);
    List<String> pendingColumns =
        values.keySet().stream()
            .filter(column -> !column.generated() && !binding.key().contains(column))
            .map(TargetColumn::name)
            .toList();
    String reason = String.valueOf(rejection.getMessage());
    DeadLetter deadLetter =
        new DeadLetter(
            op, reason, key, object(payload), pendingColumns, Status.WHOLE, "", sourceMillis);
    // Rows whose keys cannot be encoded still need distinct keys, to reduce a transaction.
    String keyText = key != null ? key : deadLetter.payload();
    RowKey rowKey =
        Optional.ofNullable(key)
            .flatMap(keys::ofJson)
            .orElseGet(() -> new RowKey(keyText.getBytes(StandardCharsets.UTF_8)));
    return deadLetter.asChange(binding.source(), rowKey, position);
  }

  /** An object or array where a single value belongs may be a whole row, masked fields and all. */
  private static boolean isMisplacedStructure(Field field, TargetColumn column) {
    return (field.json().startsWith("{") || field.json().startsWith("["))
        && !TAKE_STRUCTURES.contains(column.type().wireType());
  }

  private Field masked(Field field, TargetColumn column) {
    return binding
        .shaping()
        .maskOf(field.name(), column, binding.rules(), binding.columns())
        .filter(mask -> !field.json().equals("null"))
        .map(mask -> new Field(field.name(), quote(maskedText(mask, field.json(), column))))
        .orElse(field);
  }

  /**
   * A value that has no mask is replaced by one with the same flaw, so that a replay rejects it too
   * and writes no substitute. Its hash is that of its JSON, which keeps such keys distinct.
   */
  private String maskedText(Mask mask, String json, TargetColumn column) {
    byte[] utf8 = json.getBytes(StandardCharsets.UTF_8);
    String flaw;
    try (JsonReader value = new JsonReader(utf8, 0, utf8.length)) {
      value.next();
      String masked = new String(masker.maskJson(mask, value), StandardCharsets.UTF_8);
      if (masker.removedNuls() == 0 || !binding.key().contains(column)) {
        return masked;
      }
      flaw = "\0";
    } catch (BadValueException halfOfAPair) {
      flaw = String.valueOf(Character.MIN_SURROGATE);
    }
    Mask opaque = mask.equals(Mask.HASH) ? mask : Mask.REDACT;
    return new String(masker.maskObject(opaque, json), StandardCharsets.UTF_8) + flaw;
  }

  private @Nullable String key(Map<TargetColumn, String> values) {
    List<Field> key =
        binding.key().stream()
            .map(column -> new Field(column.name(), values.getOrDefault(column, "null")))
            .toList();
    return key.stream().anyMatch(field -> field.json().equals("null")) ? null : object(key);
  }

  private static String object(List<Field> fields) {
    return fields.stream()
        .map(field -> quote(field.name()) + ":" + field.json())
        .collect(Collectors.joining(",", "{", "}"));
  }

  /** A replay sees only this JSON, so a shape for a PostGIS column must have its SRID in it. */
  private String json(String field, @Nullable Object value) {
    if (value instanceof SpatialValue shape
        && binding.rules().candidates(field, binding.columns()).stream()
            .anyMatch(column -> column.type().isPostgis())) {
      return quote(PostgisWriter.extendedText(shape));
    }
    if (value == null || value instanceof Boolean) {
      return String.valueOf(value);
    }
    String text = JavaValueText.text(value);
    return value instanceof Number number && Double.isFinite(number.doubleValue())
        ? text
        : quote(text);
  }

  /** An unpaired surrogate has no UTF-8 form, so it is kept as an escape. */
  private static String quote(String text) {
    StringBuilder quoted = new StringBuilder("\"");
    new String(JsonStringEncoder.getInstance().quoteAsString(text))
        .codePoints()
        .forEach(
            point -> {
              if (Character.getType(point) == Character.SURROGATE) {
                quoted.append("\\u").append(Integer.toHexString(point));
              } else {
                quoted.appendCodePoint(point);
              }
            });
    return quoted.append('"').toString();
  }
}
