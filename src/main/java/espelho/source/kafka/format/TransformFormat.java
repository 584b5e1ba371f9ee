package espelho.source.kafka.format;

import espelho.config.TransformSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads any JSON message, finding its parts where the {@code transform} settings say. */
final class TransformFormat implements MessageFormat {
  private final TransformSettings.Tombstones tombstones;
  private final MessageTableResolver tables;
  private final TruncateCheck truncates;
  private final MessagePartSelector op;
  private final MessagePartSelector schema;
  private final MessagePartSelector table;
  private final Optional<MessagePartSelector> key;
  private final Optional<MessagePartSelector> row;
  private final Optional<MessagePartSelector> before;

  TransformFormat(
      TransformSettings settings, MessageTableResolver tables, TruncateCheck truncates) {
    this.truncates = truncates;
    this.tables = tables;
    tombstones = settings.tombstones();
    op = new MessagePartSelector("op", settings.op());
    schema = new MessagePartSelector("schema", settings.schema());
    table = new MessagePartSelector("table", settings.table());
    key = optional("key", settings.key());
    row = optional("row", settings.row());
    before = optional("before", settings.before());
  }

  private static Optional<MessagePartSelector> optional(
      String name, TransformSettings.@Nullable Part part) {
    return Optional.ofNullable(part).map(given -> new MessagePartSelector(name, given));
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    MessagePartSelector.ParsedMessage parsed = new MessagePartSelector.ParsedMessage(message);
    boolean tombstone = message.isTombstone();
    String code =
        switch (tombstone ? tombstones : TransformSettings.Tombstones.BY_OP) {
          case BY_OP -> op.text(parsed);
          case DELETE -> "d";
          case SKIP -> TransformSettings.SKIP;
        };
    if (code.equals(TransformSettings.SKIP)) {
      return List.of();
    }
    Optional<KafkaRowEncoder> mapped = tables.find(schema.text(parsed), table.text(parsed));
    if (mapped.isEmpty()) {
      return List.of();
    }
    if (code.equals(TransformSettings.TRUNCATE)) {
      return List.of(
          truncates.eventFor(mapped.get(), message.position(), "translate its op to skip"));
    }
    Op effect = FlatFormat.op(code.length() == 1 ? code.charAt(0) : 0);
    if (effect == null) {
      throw BadMessageException.bySettings(
          "its op is none of r, c, u, d and t",
          "Translate it under transform.op.values, to one of those or to skip.");
    }
    byte[] rowJson =
        row.isEmpty() ? message.value() : TransformedRows.jsonIn(row.get().json(parsed));
    if (tombstone && effect != Op.DELETE && (rowJson == null || rowJson.length == 0)) {
      throw BadMessageException.bySettings(
          "it has no value, so it writes to " + mapped.get().source() + " and has no row",
          "Set transform.tombstones to delete or skip.");
    }
    JsonSlice old =
        effect == Op.UPDATE && before.isPresent() ? before.get().json(parsed) : JsonSlice.MISSING;
    return new TransformedRows(mapped.get(), effect, message)
        .eventsOf(rowJson, key.map(selector -> selector.json(parsed)).orElse(null), old);
  }
}
