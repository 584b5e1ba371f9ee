package espelho.source.kafka.format;

import static java.util.Objects.requireNonNull;

import espelho.encode.DeadLetterFactory;
import espelho.encode.DeadLetterFactory.Field;
import espelho.encode.TableEncoder;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.bytes.Utf8;
import espelho.encode.json.FlatJsonBuilder;
import espelho.encode.json.JsonSlice;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.Mask;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Encodes one table's Kafka messages from a key and a row in flat JSON. Every format ends here. */
final class KafkaRowEncoder {
  private static final int MAX_CACHED_NAMES = 4096;

  private final TableBinding binding;
  private final ZoneId sourceTimeZone;
  private final TableEncoder encoder;
  private final @Nullable DeadLetterFactory deadLetters;
  private final String topicSuffix;
  private final Map<String, Optional<TargetColumn>> columnsByField = new HashMap<>();
  private final Map<String, Boolean> distinctByField = new HashMap<>();

  /** Whether the last row needed columns from its message key, so that the next probably will. */
  private boolean lastRowLackedKey;

  KafkaRowEncoder(TableBinding binding, ZoneId sourceTimeZone) {
    this.binding = binding;
    this.sourceTimeZone = sourceTimeZone;
    encoder = new TableEncoder(binding, sourceTimeZone);
    deadLetters = binding.usesDeadLetters() ? new DeadLetterFactory(binding, sourceTimeZone) : null;
    topicSuffix = ("." + binding.source()).replace("\"", "").replaceAll("[^A-Za-z0-9._-]", "_");
  }

  /** An encoder for the same table whose key also has these columns. */
  KafkaRowEncoder withLongerKey(List<TargetColumn> more) {
    return new KafkaRowEncoder(binding.withLongerKey(more), sourceTimeZone);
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

  /** Whether the topic has Debezium's name for this table: {@code prefix.schema.table}. */
  boolean matchesTopicName(String topic) {
    return topic.regionMatches(
        true, topic.length() - topicSuffix.length(), topicSuffix, 0, topicSuffix.length());
  }

  /** Wraps a scalar in an object, as the value of the table's single key column. */
  byte[] keyObject(JsonSlice scalar) {
    FlatJsonBuilder wrapped = new FlatJsonBuilder(64);
    wrapped.field(fieldFor(key().get(0))).copy(scalar);
    return wrapped.finish();
  }

  /** A source field name that maps to the column. */
  private String fieldFor(TargetColumn column) {
    return binding.rules().renames().keySet().stream()
        .filter(field -> columnOf(field).equals(Optional.of(column)))
        .findFirst()
        .orElse(column.name());
  }

  /** The column that a source field maps to, if any. */
  Optional<TargetColumn> columnOf(String field) {
    if (columnsByField.size() > MAX_CACHED_NAMES) {
      columnsByField.clear();
      distinctByField.clear();
    }
    return columnsByField.computeIfAbsent(field, this::resolve);
  }

  /** Whether the target has this field, in a form in which different values stay different. */
  boolean keepsDistinct(String field) {
    TargetColumn column = columnOf(field).orElse(null);
    return column != null
        && (!binding.shaping().hasMasks()
            || distinctByField.computeIfAbsent(field, first -> isUnmaskedOrHashed(field, column)));
  }

  private boolean isUnmaskedOrHashed(String field, TargetColumn column) {
    return binding
        .shaping()
        .maskOf(field, column, binding.rules(), binding.columns())
        .map(Mask.HASH::equals)
        .orElse(true);
  }

  boolean isKey(String field) {
    return columnOf(field).filter(binding.key()::contains).isPresent();
  }

  /**
   * Encodes a delete from the key, and anything else from the row plus any key columns that it
   * lacks. Returns a dead letter for a rejected message if the table keeps them.
   */
  Change encodeMessage(
      Op op, byte @Nullable [] key, byte @Nullable [] row, KafkaOffset position, long millis) {
    if (deadLetters == null) {
      return encode(op, key, row, position, millis);
    }
    try {
      return encode(op, key, row, position, millis);
    } catch (BadMessageException rejection) {
      return unreadable(key, row, position, rejection.at(position));
    } catch (EspelhoException rejection) {
      byte[] flat = row == null || row.length == 0 ? requireNonNull(key) : row;
      byte[] whole = key == null ? flat : withKeyColumns(key, flat).orElse(flat);
      JsonSlice object = Utf8.isValid(whole) ? JsonSlice.objectOrMissing(whole) : JsonSlice.MISSING;
      return object.exists()
          ? deadLetters.ofRow(op, DeadLetterFactory.fields(object), position, millis, rejection)
          : unreadable(key, row, position, rejection);
    }
  }

  private Change unreadable(
      byte @Nullable [] key,
      byte @Nullable [] row,
      KafkaOffset position,
      EspelhoException rejection) {
    if (binding.shaping().hasMasks()) {
      return DeadLetterFactory.ofUnmaskableMessage(source(), position, rejection);
    }
    return DeadLetterFactory.ofUnreadableMessage(
        source(), position, rejection, Field.ofBytes("key", key), Field.ofBytes("value", row));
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
    if (key == null || !startsWith('{', key) || startsWithKey(key, row)) {
      return encoder.encodeJson(op, row, position, millis);
    }
    Change change = encodeWithKeyColumns(op, key, row, position, millis);
    requireSameKey(key, change);
    return change;
  }

  /** Falls back to the row if the key is absent or lacks the key columns. */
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

  private Change encodeWithKeyColumns(
      Op op, byte[] key, byte[] row, KafkaOffset position, long millis) {
    if (lastRowLackedKey) {
      Optional<byte[]> withKeyColumns = withKeyColumns(key, row);
      lastRowLackedKey = withKeyColumns.isPresent();
      return encoder.encodeJson(op, withKeyColumns.orElse(row), position, millis);
    }
    try {
      return encoder.encodeJson(op, row, position, millis);
    } catch (EspelhoException rejection) {
      byte[] withKeyColumns = withKeyColumns(key, row).orElseThrow(() -> rejection);
      lastRowLackedKey = true;
      return encoder.encodeJson(op, withKeyColumns, position, millis);
    }
  }

  /** The row plus the key columns that only the message key has; empty if there are none. */
  Optional<byte[]> withKeyColumns(byte[] key, byte[] row) {
    JsonSlice fields = JsonSlice.objectOrMissing(row);
    List<Optional<TargetColumn>> present =
        fields.children().stream().map(field -> columnOf(field.name())).toList();
    List<JsonSlice> missing =
        JsonSlice.objectOrMissing(key).children().stream()
            .filter(field -> isKey(field.name()) && !present.contains(columnOf(field.name())))
            .toList();
    if (missing.isEmpty() || !fields.exists()) {
      return Optional.empty();
    }
    FlatJsonBuilder whole = new FlatJsonBuilder(key.length + row.length);
    Stream.concat(missing.stream(), fields.children().stream())
        .forEach(field -> whole.field(field.name()).copy(field));
    return Optional.of(whole.finish());
  }

  /**
   * Rejects a message whose key and row disagree. That is probably a changed key, whose old row
   * would never be deleted.
   */
  private void requireSameKey(byte[] key, Change change) {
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

  /** Fast path without parsing: whether the row starts with the key's exact bytes. */
  private static boolean startsWithKey(byte[] key, byte[] row) {
    int brace = key.length - 1;
    return row.length > brace
        && (row[brace] == ',' || row[brace] == '}')
        && Arrays.equals(key, 0, brace, row, 0, brace);
  }

  static boolean startsWith(char bracket, byte[] json) {
    for (byte b : json) {
      // Negative bytes here are those of a byte order mark.
      if (b > ' ') {
        return b == bracket;
      }
    }
    return false;
  }

  /** Encodes a row's JSON text. {@code getBytes} alone would replace an unpaired surrogate. */
  static byte[] rowBytes(String json) {
    if (!Utf8.canEncode(json)) {
      throw BadMessageException.byProducer("its row holds half of a surrogate pair");
    }
    return json.getBytes(StandardCharsets.UTF_8);
  }

  private Optional<TargetColumn> resolve(String field) {
    List<TargetColumn> candidates = binding.rules().candidates(field, binding.columns());
    return binding.rules().excludes(field)
        ? Optional.empty()
        : candidates.stream().findFirst().filter(column -> !column.generated());
  }
}
