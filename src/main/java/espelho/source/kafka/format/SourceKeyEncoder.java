package espelho.source.kafka.format;

import espelho.encode.json.JsonSlice;
import espelho.model.Change;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.TargetColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Encodes the rows of a table whose {@code primary_key} is not the source's own key. Two source
 * rows can then have one {@code primary_key} for a while: within a statement that swaps or shifts
 * it, and whenever their partitions are read at different speeds. So each change also names the
 * source key's other columns, by which the buffer and the writer tell such rows apart.
 */
final class SourceKeyEncoder {
  private static final int MAX_CACHED = 1024;

  private final KafkaRowEncoder table;
  private final Map<List<TargetColumn>, WithColumns> byColumns = new HashMap<>();

  /** The encoder whose key includes these columns, and its shapes with them marked. */
  private record WithColumns(KafkaRowEncoder encoder, Map<RowShape, RowShape> shapes) {}

  SourceKeyEncoder(KafkaRowEncoder table) {
    this.table = table;
  }

  /**
   * Whether the source's key has a field outside {@code primary_key} that the target lacks. One
   * that is masked with anything but a hash tells no rows apart, so it counts as lacking.
   */
  static boolean isMissingFrom(KafkaRowEncoder table, List<JsonSlice> sourceKey) {
    for (JsonSlice field : sourceKey) {
      if (!table.keepsDistinct(field.name())) {
        return true;
      }
    }
    return false;
  }

  /** The image's fields that the source's key adds; none unless it and the target have them all. */
  List<JsonSlice> addedFields(List<JsonSlice> sourceKey, JsonSlice image) {
    List<JsonSlice> added = new ArrayList<>();
    for (JsonSlice field : sourceKey) {
      if (!table.isKey(field.name())) {
        added.add(image.get(field.name()));
      }
    }
    return added.isEmpty()
            || isMissingFrom(table, sourceKey)
            || !added.stream().allMatch(JsonSlice::hasValue)
        ? List.of()
        : added;
  }

  /** {@code row} is flat JSON that includes the {@link #addedFields}. */
  Change encode(Op op, byte[] row, List<JsonSlice> added, KafkaOffset position, long millis) {
    if (added.isEmpty()) {
      return table.encodeMessage(op, null, row, position, millis);
    }
    List<TargetColumn> columns =
        added.stream()
            .map(field -> table.columnOf(field.name()))
            .flatMap(Optional::stream)
            .toList();
    WithColumns wide =
        cached(byColumns)
            .computeIfAbsent(
                columns, first -> new WithColumns(table.withLongerKey(columns), new HashMap<>()));
    Change change = wide.encoder.encodeMessage(op, null, row, position, millis);
    return change.withKeys(
        table.encodeMessage(Op.DELETE, null, row, position, millis).key(),
        change.key(),
        cached(wide.shapes).computeIfAbsent(change.shape(), shape -> shape.withSourceKey(columns)));
  }

  private static <K, V> Map<K, V> cached(Map<K, V> cache) {
    if (cache.size() > MAX_CACHED) {
      cache.clear();
    }
    return cache;
  }
}
