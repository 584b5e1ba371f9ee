package espelho.source.kafka.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonPointer;
import espelho.config.TransformSettings;
import espelho.config.TransformSettings.From;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Extracts one part of a {@code transform} (op, schema, table, key or row) from a message. */
final class MessagePartSelector {

  /** A message whose value is parsed on first use, and then shared by the selectors. */
  static final class ParsedMessage {
    private final ReceivedMessage message;
    private @Nullable JsonSlice value;

    ParsedMessage(ReceivedMessage message) {
      this.message = message;
    }

    private JsonSlice value() {
      if (value == null) {
        value =
            message.isTombstone()
                ? JsonSlice.MISSING
                : JsonSlice.parse(Objects.requireNonNull(message.value()), "value");
      }
      return value;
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

  /** An op, schema or table name, translated by the part's {@code values}. */
  String text(ParsedMessage parsed) {
    Optional<String> found =
        switch (part.from()) {
          case FIELD, KEY_FIELD ->
              Optional.of(json(parsed)).filter(JsonSlice::isScalar).map(JsonSlice::text);
          case HEADER ->
              Optional.ofNullable(parsed.message.onlyHeader(part.text()))
                  .map(bytes -> new String(bytes, UTF_8));
          case TOPIC -> byTopic.computeIfAbsent(parsed.message.topic(), this::inTopic);
          case CONSTANT -> Optional.of(part.text());
        };
    String text = found.orElseThrow(() -> absent(parsed));
    return part.values().getOrDefault(text, text);
  }

  /** A key or a row, which may be missing. */
  JsonSlice json(ParsedMessage parsed) {
    return switch (part.from()) {
      case KEY_FIELD -> jsonOrText(parsed.message.key()).at(pointer);
      case HEADER -> jsonOrText(parsed.message.onlyHeader(part.text()));
      default -> parsed.value().at(pointer);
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

  private BadMessageException absent(ParsedMessage parsed) {
    String place = part.from().name().toLowerCase(Locale.ROOT) + " " + part.text();
    String reason = "its " + name + " is not found at " + place;
    return parsed.message.isTombstone()
        ? BadMessageException.bySettings(
            "it has no value, and " + reason,
            "Set transform.tombstones to skip, or to delete with a schema and a table that need no value.")
        : new BadMessageException(reason, "Correct transform." + name + ".");
  }
}
