package espelho.encode;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import espelho.deadletter.DeadLetter;
import espelho.encode.value.JavaValueText;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes dead letters of the rows that one table's encoder has refused. For one thread. */
public final class RowDeadLetters {

  /** A source field, and its value as JSON. */
  public record Field(String name, String json) {}

  private final TableBinding binding;
  private final EncodedKeyReader keys;

  public RowDeadLetters(TableBinding binding, ZoneId sourceTimeZone) {
    this.binding = binding;
    keys = new EncodedKeyReader(binding.key(), sourceTimeZone);
  }

  /** For the values that {@link TableEncoder#encodeValues} takes. */
  public static List<Field> fields(List<String> names, @Nullable Object[] values) {
    return IntStream.range(0, values.length)
        .mapToObj(i -> new Field(names.get(i), json(values[i])))
        .toList();
  }

  /**
   * The letter, without the excluded fields. Throws the refusal if the mapping is at fault, and not
   * the row.
   */
  public Change letter(
      Op op,
      List<Field> fields,
      SourcePosition position,
      long sourceMillis,
      EspelhoException refusal) {
    StringJoiner payload = new StringJoiner(",", "{", "}");
    Map<TargetColumn, String> values = new LinkedHashMap<>();
    boolean repeats = false;
    for (Field field : fields) {
      if (binding.rules().excludes(field.name())) {
        continue;
      }
      List<TargetColumn> columns = binding.rules().candidates(field.name(), binding.columns());
      if (columns.size() > 1 || binding.collidesWithMode(field.name())) {
        throw refusal;
      }
      payload.add(quote(field.name()) + ":" + field.json());
      repeats |= !columns.isEmpty() && values.put(columns.get(0), field.json()) != null;
    }
    String key = repeats ? null : key(values);
    List<String> owed =
        values.keySet().stream()
            .filter(column -> !column.generated() && !binding.key().contains(column))
            .map(TargetColumn::name)
            .toList();
    DeadLetter letter =
        new DeadLetter(
            op,
            String.valueOf(refusal.getMessage()),
            key,
            payload.toString(),
            owed,
            DeadLetter.Standing.WHOLE,
            "",
            sourceMillis);
    // Rows whose keys do not fit must still be told apart, to net a transaction.
    String spelling = key != null ? key : letter.payload();
    RowKey rowKey =
        Optional.ofNullable(key)
            .flatMap(keys::ofJson)
            .orElseGet(() -> new RowKey(spelling.getBytes(StandardCharsets.UTF_8)));
    return letter.asChange(binding.source(), rowKey, position);
  }

  private @Nullable String key(Map<TargetColumn, String> values) {
    StringJoiner key = new StringJoiner(",", "{", "}");
    for (TargetColumn column : binding.key()) {
      String value = values.getOrDefault(column, "null");
      if (value.equals("null")) {
        return null;
      }
      key.add(quote(column.name()) + ":" + value);
    }
    return key.toString();
  }

  private static String json(@Nullable Object value) {
    if (value == null || value instanceof Boolean) {
      return String.valueOf(value);
    }
    String text = JavaValueText.text(value);
    return value instanceof Number number && Double.isFinite(number.doubleValue())
        ? text
        : quote(text);
  }

  /** Half of a surrogate pair has no UTF-8, so it is kept as an escape. */
  public static String quote(String text) {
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
