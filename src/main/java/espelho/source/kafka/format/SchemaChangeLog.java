package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.model.CheckFindings;
import espelho.model.KafkaOffset;
import espelho.model.TableName;
import espelho.source.kafka.decode.ConnectType;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs where a table's messages first carry another schema. Partitions can alternate between an old
 * and a new one for a long time, so each schema is logged only once.
 */
final class SchemaChangeLog {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaChangeLog.class);
  private static final int MAX_SCHEMAS = 100;

  private final TableName table;
  private final Set<Map<String, ConnectType>> seen = new HashSet<>();
  private Map<String, ConnectType> last = Map.of();

  SchemaChangeLog(TableName table) {
    this.table = table;
  }

  /** {@code columns} is empty for a message without a schema. */
  // The decoders reuse a schema's map, so that most messages cost one comparison.
  @SuppressWarnings("ReferenceEquality")
  void observe(Map<String, ConnectType> columns, KafkaOffset position) {
    if (columns == last || columns.isEmpty()) {
      return;
    }
    Map<String, ConnectType> before = last;
    last = columns;
    if (seen.size() < MAX_SCHEMAS && seen.add(columns) && !before.isEmpty()) {
      LOG.info(
          "The schema of {} changes at {}. Fields added: {}; removed: {}; of another type: {}.",
          table,
          position,
          listed(columns.keySet().stream().filter(field -> !before.containsKey(field))),
          listed(before.keySet().stream().filter(field -> !columns.containsKey(field))),
          listed(
              before.entrySet().stream()
                  .filter(
                      old ->
                          !columns
                              .getOrDefault(old.getKey(), old.getValue())
                              .equals(old.getValue()))
                  .map(Map.Entry::getKey)));
    }
  }

  private static String listed(Stream<String> fields) {
    List<String> names = fields.sorted().map(BadMessageException::printable).toList();
    return names.isEmpty() ? "none" : CheckFindings.abbreviate(names);
  }
}
