package espelho.encode.json;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.Utf8;
import org.jspecify.annotations.Nullable;

/** Checks that a message is one JSON object in UTF-8, and streams its fields. Not thread-safe. */
public final class JsonRowReader {

  /** Receives a row's fields in order. */
  public interface FieldConsumer {
    /** The reader is at the field's value, which the consumer may write or ignore. */
    void accept(int index, String name, JsonReader value);
  }

  /** Null unless the last small message left the parser between two top-level values. */
  private @Nullable ReusedParser idleParser;

  public void read(byte[] json, FieldConsumer fields) {
    if (json.length > JsonReader.MAX_MESSAGE_BYTES) {
      throw BadValueException.malformed(
          "the message has %s bytes, over the limit of %s MiB"
              .formatted(json.length, JsonReader.MAX_MESSAGE_BYTES >> 20));
    }
    if (!Utf8.isValid(json)) {
      throw BadValueException.malformed("the message is not valid UTF-8");
    }
    int start = JsonReader.skipByteOrderMark(json, 0, json.length);
    if (start > 0 || json.length > ReusedParser.MAX_MESSAGE_BYTES) {
      try (JsonReader reader = new JsonReader(json, start, json.length)) {
        readFields(reader, fields);
        reader.requireEnd();
      }
      return;
    }
    ReusedParser parser = idleParser != null ? idleParser : new ReusedParser();
    idleParser = null;
    JsonReader reader = parser.open(json);
    readFields(reader, fields);
    if (parser.isExhausted()
        || Utf8.trimmedStart(json, reader.tokenStart() + 1, json.length) < json.length) {
      // Reading to the end closes the parser.
      reader.requireEnd();
    } else {
      idleParser = parser;
    }
  }

  private static void readFields(JsonReader reader, FieldConsumer fields) {
    if (reader.next() != JsonToken.START_OBJECT) {
      throw BadValueException.malformed("the message is not a JSON object");
    }
    int index = 0;
    for (String name = reader.nextField(); name != null; name = reader.nextField()) {
      fields.accept(index++, name, reader);
      reader.skip();
    }
  }
}
