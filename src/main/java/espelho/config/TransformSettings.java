package espelho.config;

import java.io.Serializable;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * {@code format: custom}, with a transform that is described by settings instead of Java code.
 *
 * @param key null for the message's own key
 * @param row null for the message's whole value
 * @param before an update's old values; null if messages have none
 */
public record TransformSettings(
    Part op,
    Part schema,
    Part table,
    @Nullable Part key,
    @Nullable Part row,
    @Nullable Part before,
    Tombstones tombstones)
    implements KafkaFormat {

  /** The operation that drops a message. */
  public static final String SKIP = "skip";

  /** The operation that empties the table. */
  public static final String TRUNCATE = "t";

  /** Where a part is taken from; in lower case, these are the file's keys. */
  public enum From {
    FIELD,
    KEY_FIELD,
    HEADER,
    TOPIC,
    CONSTANT
  }

  /** What a message without a value means. */
  public enum Tombstones {
    /** No fixed meaning: {@code op} decides, and must come from somewhere other than the value. */
    BY_OP,
    DELETE,
    SKIP
  }

  /**
   * How one part of a change is read from a message.
   *
   * @param text a JSON Pointer, a header's name, a {@link Pattern} or the constant
   * @param values replacements for the text that is found; other text stays as it is
   */
  public record Part(From from, String text, Map<String, String> values) implements Serializable {}
}
