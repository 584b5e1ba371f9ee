package espelho.pipeline.source.kafka;

import espelho.config.DebeziumSettings;
import espelho.config.DebeziumSettings.FieldType;
import espelho.config.KafkaFormat;
import espelho.config.SecretText;
import espelho.config.TransformSettings;
import espelho.config.TransformSettings.From;
import espelho.config.TransformSettings.Part;
import espelho.config.TransformSettings.Tombstones;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a Kafka source's {@code format}, and the {@code debezium} or {@code transform} with it. */
final class FormatSection {
  private static final Pattern POINTER = Pattern.compile("(/(?:[^~/]|~[01])*+)*+");
  private static final Pattern FIELD_PATH = Pattern.compile("[^.]+\\..+\\..+");
  private static final Pattern FIELD_TYPE =
      Pattern.compile(
          "(Date|(?:Micro|Nano|Iso)?Time(?:stamp)?|ZonedTimestamp|(?:Micro|Nano)Duration)|Decimal\\((-?\\d{1,4})\\)");
  private static final From[] JSON_PLACES = {From.FIELD, From.KEY_FIELD, From.HEADER};
  private static final String[] OPS = {
    "r", "c", "u", "d", TransformSettings.TRUNCATE, TransformSettings.SKIP
  };

  /** A placeholder for a part that has been reported as wrong. */
  private static final Part NO_PART = new Part(From.CONSTANT, "", Map.of());

  private FormatSection() {}

  static KafkaFormat read(YamlSection source) {
    YamlValue written = source.optional("format");
    String format =
        written.choice("flat", "debezium", "custom").orElse(written.isPresent() ? "" : "flat");
    requireFormat(source.optional("debezium"), "debezium", format);
    requireFormat(source.optional("transform"), "custom", format);
    return switch (format) {
      case "debezium" -> debezium(source.optional("debezium").section("under debezium"));
      case "custom" -> transform(source.required("transform").section("under transform"));
      default -> KafkaFormat.FLAT;
    };
  }

  private static void requireFormat(YamlValue settings, String needed, String format) {
    if (settings.isPresent() && !format.isEmpty() && !format.equals(needed)) {
      settings.problem(
          "has no effect with format " + format + ".", "Set format: " + needed + ", or remove it.");
    }
  }

  private static KafkaFormat debezium(YamlSection section) {
    boolean flattened = section.optional("flattened").flag().orElse(false);
    YamlValue snapshotRows = section.optional("snapshot_rows");
    boolean insertSnapshotRows = snapshotRows.choosesOver("upsert", "insert");
    if (flattened && insertSnapshotRows) {
      snapshotRows.problem(
          "cannot be insert for flattened rows, which do not tell an incremental snapshot from the first.",
          "Remove it.");
    }
    return new DebeziumSettings(
        section.optional("decimal_handling_mode").choice("precise", "string", "double").orElse(""),
        section
            .optional("time_precision_mode")
            .choice(
                "adaptive",
                "adaptive_time_microseconds",
                "connect",
                "microseconds",
                "nanoseconds",
                "isostring",
                "structured")
            .orElse(""),
        section
            .optional("binary_handling_mode")
            .choice("bytes", "base64", "base64-url-safe", "hex")
            .orElse(""),
        List.copyOf(section.optional("field_types").entries(FormatSection::fieldType).values()),
        section
            .optional("unavailable_value_placeholder")
            .text()
            .orElse("__debezium_unavailable_value"),
        insertSnapshotRows,
        section.optional("truncates").choosesOver("apply", "skip"),
        flattened);
  }

  private static Optional<FieldType> fieldType(YamlValue entry) {
    if (!FIELD_PATH.matcher(entry.key()).matches()) {
      return entry.refuse("does not name a field.", "Write it as schema.table.field.");
    }
    return entry
        .parsed(
            text -> Optional.of(FIELD_TYPE.matcher(text)).filter(Matcher::matches),
            "Date, Time, MicroTime, NanoTime, Timestamp, MicroTimestamp, NanoTimestamp, IsoTime,"
                + " IsoTimestamp, ZonedTimestamp, MicroDuration, NanoDuration, or Decimal with its scale, as in Decimal(2)")
        .map(
            found ->
                found.group(1) != null
                    ? new FieldType(entry.key(), found.group(1), 0)
                    : new FieldType(entry.key(), "Decimal", Integer.parseInt(found.group(2))));
  }

  private static KafkaFormat transform(YamlSection section) {
    YamlValue plugin = section.optional("plugin");
    if (plugin.isPresent()) {
      Map<String, SecretText> options = section.optional("options").entries(YamlValue::secretText);
      return new KafkaFormat.Plugin(
          plugin.text().orElse(""), section.optional("jar").text().orElse(null), options);
    }
    YamlValue key = section.optional("key");
    YamlValue row = section.optional("row");
    YamlValue before = section.optional("before");
    return new TransformSettings(
        part(section.required("op"), From.values(), word -> word.choice(OPS)),
        part(section.required("schema"), From.values(), YamlValue::text),
        part(section.required("table"), From.values(), YamlValue::text),
        key.isPresent() ? part(key, JSON_PLACES, null) : null,
        row.isPresent() ? part(row, JSON_PLACES, null) : null,
        before.isPresent() ? part(before, JSON_PLACES, null) : null,
        section
            .optional("tombstones")
            .choice(List.of(Tombstones.values()))
            .orElse(Tombstones.BY_OP));
  }

  /**
   * Reads one part of a transform.
   *
   * @param word reads a constant or a replacement; null for a part that is JSON and has neither
   */
  private static Part part(
      YamlValue value, From[] places, @Nullable Function<YamlValue, Optional<String>> word) {
    YamlSection section = value.section("under " + value.key());
    Map<String, String> values = word == null ? Map.of() : section.optional("values").entries(word);
    List<From> given =
        Stream.of(places).filter(from -> section.optional(keyOf(from)).isPresent()).toList();
    if (given.size() != 1) {
      if (value.isPresent()) {
        String keys = Stream.of(places).map(FormatSection::keyOf).collect(Collectors.joining(", "));
        value.problem("must come from one place.", "Give exactly one of " + keys + ".");
      }
      return NO_PART;
    }
    From from = given.get(0);
    YamlValue written = section.optional(keyOf(from));
    Optional<String> text =
        switch (from) {
          case FIELD, KEY_FIELD ->
              written
                  .matching(POINTER, "a JSON Pointer, such as /data/id, or / for the whole")
                  .map(pointer -> pointer.equals("/") ? "" : pointer);
          case HEADER -> written.text();
          case TOPIC ->
              written.parsed(
                  FormatSection::topicPattern,
                  "true, or a regular expression with at most one group");
          case CONSTANT -> Objects.requireNonNull(word).apply(written);
        };
    return text.map(found -> new Part(from, found, values)).orElse(NO_PART);
  }

  private static Optional<String> topicPattern(String text) {
    try {
      String pattern = text.equalsIgnoreCase("true") ? ".+" : text;
      return Optional.of(pattern).filter(it -> Pattern.compile(it).matcher("").groupCount() <= 1);
    } catch (PatternSyntaxException e) {
      return Optional.empty();
    }
  }

  private static String keyOf(From from) {
    return from.name().toLowerCase(Locale.ROOT);
  }
}
