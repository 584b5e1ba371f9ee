package espelho.source.kafka.format;

import espelho.config.DebeziumSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Decides what each of Debezium's operations does to a table, for envelopes and flat rows alike.
 */
final class DebeziumChanges {
  private final DebeziumSettings settings;
  private final TruncateCheck truncates;
  private final Map<KafkaRowEncoder, DebeziumRows> rows = new HashMap<>();

  DebeziumChanges(DebeziumSettings settings, TruncateCheck truncates) {
    this.settings = settings;
    this.truncates = truncates;
  }

  List<SourceEvent> of(KafkaRowEncoder table, DebeziumEvent event) {
    DebeziumRows reader = rowsOf(table);
    return switch (event.op()) {
      case "r" -> List.of(reader.insert(snapshotOp(table, event), event));
      case "c" -> List.of(reader.insert(Op.CREATE, event));
      case "u" -> reader.update(event);
      case "d" -> List.of(reader.delete(event));
      case "t" ->
          settings.skipTruncates()
              ? List.of()
              : List.of(
                  truncates.eventFor(
                      table, event.position(), "set truncates: skip under source.debezium"));
      default -> throw BadMessageException.byProducer("its op is none of r, c, u, d, t and m");
    };
  }

  DebeziumRows rowsOf(KafkaRowEncoder table) {
    return rows.computeIfAbsent(table, first -> new DebeziumRows(table, settings));
  }

  /**
   * An interrupted or repeated snapshot sends newer rows for existing keys, which READ would
   * ignore, so snapshot rows are upserts by default. A history table ignores no READ.
   */
  private Op snapshotOp(KafkaRowEncoder table, DebeziumEvent event) {
    return table.keepsHistory()
            || (settings.insertSnapshotRows() && !event.isFromIncrementalSnapshot())
        ? Op.READ
        : Op.CREATE;
  }
}
