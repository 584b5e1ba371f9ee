package espelho.source.kafka.decode;

import java.util.List;

/** What a key or value holds, which tells where its schema has the types of a row's fields. */
public enum MessagePart {
  KEY,
  /** A value that is the row itself. */
  ROW,
  /** A value with the row in {@link #IMAGES}. */
  ENVELOPE;

  static final List<String> IMAGES = List.of("before", "after");

  /** For messages. */
  String word() {
    return this == KEY ? "key" : "value";
  }
}
