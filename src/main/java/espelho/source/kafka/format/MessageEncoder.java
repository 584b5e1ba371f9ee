package espelho.source.kafka.format;

import static java.util.Objects.requireNonNull;

import espelho.encode.TableEncoder;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Encodes one table's messages, from a key and a row that are flat JSON. */
final class MessageEncoder {
  private static final int REMEMBERED_NAMES = 4096;

  private final TableBinding binding;
  private final ZoneId sourceTimeZone;
  private final TableEncoder encoder;
  private final @Nullable MessageDeadLetters refused;
  private final String topicEnding;
  private final Map<String, Optional<TargetColumn>> columnsByField = new HashMap<>();

  /** The last row needed its key's fields, so the next one is likely to. */
  private boolean keyIsApart;

  MessageEncoder(TableBinding binding, ZoneId sourceTimeZone) {
    this.binding = binding;
    this.sourceTimeZone = sourceTimeZone;
    encoder = new TableEncoder(binding, sourceTimeZone);
    refused = binding.keepsRefusedRows() ? new MessageDeadLetters(binding, sourceTimeZone) : null;
    topicEnding = ("." + binding.source()).replace("\"", "").replaceAll("[^A-Za-z0-9._-]", "_");
  }

  TableName source() {
    return binding.source();
  }

  List<TargetColumn> key() {
    return binding.key();
  }

  ZoneId sourceTimeZone() {
    return sourceTimeZone;
  }

  boolean keepsHistory() {
    return binding.mode() == TableMode.HISTORY;
  }

  /** Whether the topic is named {@code prefix.schema.table} after this table, as Debezium's are. */
  boolean givesNameTo(String topic) {
    return topic.regionMatches(
        true, topic.length() - topicEnding.length(), topicEnding, 0, topicEnding.length());
  }

  /** A field name that is written to the column. */
  String fieldFor(TargetColumn column) {
    return binding.rules().renames().keySet().stream()
        .filter(field -> columnOf(field).equals(Optional.of(column)))
        .findFirst()
        .orElse(column.name());
  }

  /** The column that a field is written to, if any. */
  Optional<TargetColumn> columnOf(String field) {
    if (columnsByField.size() > REMEMBERED_NAMES) {
      columnsByField.clear();
    }
    return columnsByField.computeIfAbsent(field, this::resolve);
  }

  boolean isKey(String field) {
    return columnOf(field).filter(binding.key()::contains).isPresent();
  }

  /** A delete goes by its key; anything else by its row, which the key may complete. */
  Change change(
      Op op, byte @Nullable [] key, byte @Nullable [] row, KafkaOffset position, long millis) {
    if (refused == null) {
      return encode(op, key, row, position, millis);
    }
    try {
      return encode(op, key, row, position, millis);
    } catch (BadMessageException refusal) {
      return refused.unreadable(key, row, position, refusal.at(position));
    } catch (EspelhoException refusal) {
      byte[] flat = row == null || row.length == 0 ? requireNonNull(key) : row;
      return refused.misfit(
          op,
          key,
          row,
          key == null ? flat : completed(key, flat).orElse(flat),
          position,
          millis,
          refusal);
    }
  }

  private Change encode(
      Op op, byte @Nullable [] key, byte @Nullable [] row, KafkaOffset position, long millis) {
    if (op == Op.DELETE) {
      return delete(key, row, position, millis);
    }
    if (row == null || row.length == 0) {
      throw new BadMessageException(
          "it writes to " + source() + " and has no row",
          "Send the row as JSON, or op d to delete it.");
    }
    if (key == null || !isObject(key) || opens(key, row)) {
      return encoder.encodeJson(op, row, position, millis);
    }
    Change change = encodeCompleting(op, key, row, position, millis);
    requireAgreement(key, change);
    return change;
  }

  /** The row stands in for a key that is absent or does not hold the key columns. */
  private Change delete(
      byte @Nullable [] key, byte @Nullable [] row, KafkaOffset position, long millis) {
    if (key != null && key.length > 0) {
      try {
        return encoder.encodeJson(Op.DELETE, key, position, millis);
      } catch (EspelhoException notTheKeyColumns) {
        if (row == null || row.length == 0) {
          throw notTheKeyColumns;
        }
      }
    }
    if (row == null || row.length == 0) {
      throw new BadMessageException(
          "it deletes from " + source() + " and has no key",
          "Send the key columns as JSON in the message's key.");
    }
    return encoder.encodeJson(Op.DELETE, row, position, millis);
  }

  private Change encodeCompleting(
      Op op, byte[] key, byte[] row, KafkaOffset position, long millis) {
    if (keyIsApart) {
      Optional<byte[]> completed = completed(key, row);
      keyIsApart = completed.isPresent();
      return encoder.encodeJson(op, completed.orElse(row), position, millis);
    }
    try {
      return encoder.encodeJson(op, row, position, millis);
    } catch (EspelhoException refused) {
      byte[] completed = completed(key, row).orElseThrow(() -> refused);
      keyIsApart = true;
      return encoder.encodeJson(op, completed, position, millis);
    }
  }

  /** The row with the key columns that only the key has; empty if there are none. */
  private Optional<byte[]> completed(byte[] key, byte[] row) {
    JsonSlice fields = objectOrMissing(row);
    List<Optional<TargetColumn>> present =
        fields.children().stream().map(field -> columnOf(field.name())).toList();
    List<JsonSlice> lacking =
        objectOrMissing(key).children().stream()
            .filter(field -> isKey(field.name()) && !present.contains(columnOf(field.name())))
            .toList();
    if (lacking.isEmpty() || !fields.exists()) {
      return Optional.empty();
    }
    FlatJsonBuilder whole = new FlatJsonBuilder(key.length + row.length);
    Stream.concat(lacking.stream(), fields.children().stream())
        .forEach(field -> whole.field(field.name()).copy(field));
    return Optional.of(whole.finish());
  }

  /**
   * A key that names another row is most likely a changed key, whose old row would stay for ever.
   */
  private void requireAgreement(byte[] key, Change change) {
    RowKey named;
    try {
      named = encoder.encodeJson(Op.DELETE, key, change.position(), 0).key();
    } catch (EspelhoException notTheKeyColumns) {
      // Such a key only chooses the partition.
      return;
    }
    if (!named.equals(change.key())) {
      throw new BadMessageException(
          "its key and its row name different rows of " + source(),
          "Send a change of key as a delete of the old row and an insert of the new one.");
    }
  }

  /** The usual case, seen without parsing: the row begins with the key's very bytes. */
  private static boolean opens(byte[] key, byte[] row) {
    int brace = key.length - 1;
    return row.length > brace
        && (row[brace] == ',' || row[brace] == '}')
        && Arrays.equals(key, 0, brace, row, 0, brace);
  }

  static boolean isObject(byte[] json) {
    for (byte b : json) {
      // Negative bytes here are those of a byte order mark.
      if (b > ' ') {
        return b == '{';
      }
    }
    return false;
  }

  /** What is wrong with a malformed row is the encoder's to say. */
  static JsonSlice objectOrMissing(byte[] json) {
    try {
      JsonSlice parsed = JsonSlice.parse(json, "value");
      return parsed.isObject() ? parsed : JsonSlice.MISSING;
    } catch (BadMessageException malformed) {
      return JsonSlice.MISSING;
    }
  }

  private Optional<TargetColumn> resolve(String field) {
    List<TargetColumn> candidates = binding.rules().candidates(field, binding.columns());
    return binding.rules().excludes(field)
        ? Optional.empty()
        : candidates.stream().findFirst().filter(column -> !column.generated());
  }
}
