package espelho.source.kafka.format;

import espelho.deadletter.DeadLetter;
import espelho.encode.RowDeadLetters;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Makes dead letters of one table's messages, and of those that no table can be found for. */
final class MessageDeadLetters {
  /** An unreadable message is kept to be looked at, and the topic has the rest. */
  private static final int MAX_PART_BYTES = 1 << 20;

  private final TableBinding binding;
  private final RowDeadLetters rows;

  MessageDeadLetters(TableBinding binding, ZoneId sourceTimeZone) {
    this.binding = binding;
    rows = new RowDeadLetters(binding, sourceTimeZone);
  }

  /** A format that goes on past what it cannot read, unless the settings are at fault. */
  record Lenient(MessageFormat format) implements MessageFormat {
    @Override
    public List<SourceEvent> eventsOf(
        ConsumerRecord<byte[], byte[]> message, KafkaOffset position) {
      try {
        return format.eventsOf(message, position);
      } catch (BadMessageException refusal) {
        if (refusal.blamesSettings()) {
          throw refusal;
        }
        StringJoiner headers = new StringJoiner(",", "\"headers\":{", "},");
        for (Header header : message.headers()) {
          headers.add(part(header.key(), header.value()));
        }
        return List.of(
            unreadable(
                DeadLetter.NO_TABLE,
                refusal.at(position),
                headers.toString(),
                message.key(),
                message.value(),
                position));
      }
    }

    @Override
    public void close() {
      format.close();
    }
  }

  /**
   * @param flat the whole row, or for a delete the key, as far as the message has one
   */
  Change misfit(
      Op op,
      byte @Nullable [] key,
      byte @Nullable [] row,
      byte[] flat,
      KafkaOffset position,
      long millis,
      EspelhoException refusal) {
    JsonSlice object =
        text(flat).isPresent() ? MessageEncoder.objectOrMissing(flat) : JsonSlice.MISSING;
    if (!object.exists()) {
      return unreadable(key, row, position, refusal);
    }
    List<RowDeadLetters.Field> fields =
        object.children().stream()
            .map(
                field ->
                    new RowDeadLetters.Field(
                        field.name(), new String(field.toBytes(), StandardCharsets.UTF_8)))
            .toList();
    return rows.letter(op, fields, position, millis, refusal);
  }

  Change unreadable(
      byte @Nullable [] key,
      byte @Nullable [] row,
      KafkaOffset position,
      EspelhoException refusal) {
    return unreadable(binding.source(), refusal, "", key, row, position);
  }

  private static Change unreadable(
      TableName table,
      EspelhoException refusal,
      String headers,
      byte @Nullable [] key,
      byte @Nullable [] value,
      KafkaOffset position) {
    String payload = "{" + headers + part("key", key) + "," + part("value", value) + "}";
    return DeadLetter.unreadable(String.valueOf(refusal.getMessage()), payload)
        .asChange(table, RowKey.NONE, position);
  }

  private static String part(String name, byte @Nullable [] bytes) {
    if (bytes == null) {
      return RowDeadLetters.quote(name) + ":null";
    }
    Optional<String> text = bytes.length > MAX_PART_BYTES ? Optional.empty() : text(bytes);
    return RowDeadLetters.quote(name)
        + ":"
        + text.map(RowDeadLetters::quote)
            .orElseGet(
                () ->
                    "{\"bytes\":%d,\"base64\":\"%s\"}"
                        .formatted(
                            bytes.length,
                            Base64.getEncoder()
                                .encodeToString(
                                    Arrays.copyOf(bytes, Math.min(bytes.length, MAX_PART_BYTES)))));
  }

  private static Optional<String> text(byte[] bytes) {
    try {
      return Optional.of(
          StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString());
    } catch (CharacterCodingException binary) {
      return Optional.empty();
    }
  }
}
