package espelho.source.kafka.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonPointer;
import espelho.config.TransformSettings;
import espelho.config.TransformSettings.From;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Finds one part of a transform in a message. */
final class MessagePartSelector {
  /** A message, whose value is parsed once and only if a part is in it. */
  static final class Source {
    private final ConsumerRecord<byte[], byte[]> message;
    private @Nullable JsonSlice value;

    Source(ConsumerRecord<byte[], byte[]> message) {
      this.message = message;
    }

    boolean isTombstone() {
      return message.value() == null || message.value().length == 0;
    }

    private JsonSlice value() {
      if (value == null) {
        value = isTombstone() ? JsonSlice.MISSING : JsonSlice.parse(message.value(), "value");
      }
      return value;
    }

    private byte @Nullable [] header(String name) {
      byte[] found = null;
      for (Header header : message.headers().headers(name)) {
        found = FlatFormat.single(found, header);
      }
      return found;
    }
  }

  private final String name;
  private final TransformSettings.Part part;
  private final JsonPointer pointer;
  private final Map<String, Optional<String>> byTopic = new HashMap<>();

  MessagePartSelector(String name, TransformSettings.Part part) {
    this.name = name;
    this.part = part;
    pointer =
        JsonPointer.compile(
            part.from() == From.FIELD || part.from() == From.KEY_FIELD ? part.text() : "");
  }

  /** An operation or a name, translated. */
  String word(Source source) {
    Optional<String> found =
        switch (part.from()) {
          case FIELD, KEY_FIELD ->
              Optional.of(json(source)).filter(JsonSlice::isScalar).map(JsonSlice::text);
          case HEADER ->
              Optional.ofNullable(source.header(part.text()))
                  .map(bytes -> new String(bytes, UTF_8));
          case TOPIC -> byTopic.computeIfAbsent(source.message.topic(), this::inTopic);
          case CONSTANT -> Optional.of(part.text());
        };
    String word = found.orElseThrow(() -> absent(source));
    return part.values().getOrDefault(word, word);
  }

  /** A key or a row, which may be missing. */
  JsonSlice json(Source source) {
    return switch (part.from()) {
      case KEY_FIELD -> jsonOrText(source.message.key()).at(pointer);
      case HEADER -> jsonOrText(source.header(part.text()));
      default -> source.value().at(pointer);
    };
  }

  /** Keys and headers are often bare text. */
  static JsonSlice jsonOrText(byte @Nullable [] bytes) {
    if (bytes == null || bytes.length == 0) {
      return JsonSlice.MISSING;
    }
    return bytes[0] == '{' || bytes[0] == '[' || bytes[0] == '"'
        ? JsonSlice.parse(bytes, "key or header")
        : JsonSlice.ofText(bytes);
  }

  private Optional<String> inTopic(String topic) {
    Matcher matcher = Pattern.compile(part.text()).matcher(topic);
    return matcher.matches()
        ? Optional.ofNullable(matcher.group(matcher.groupCount()))
        : Optional.empty();
  }

  private BadMessageException absent(Source source) {
    String place = part.from().name().toLowerCase(Locale.ROOT) + " " + part.text();
    String reason = "its " + name + " is not found at " + place;
    return source.isTombstone()
        ? BadMessageException.bySettings(
            "it has no value, and " + reason,
            "Set transform.tombstones to skip, or to delete with a schema and a table that need no value.")
        : new BadMessageException(reason, "Correct transform." + name + ".");
  }
}
