package espelho.encode.json;

import com.fasterxml.jackson.core.JsonToken;
import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.Utf8;

/** Checks that a message is one JSON object in UTF-8, and streams its fields. Not thread-safe. */
public final class JsonRowReader {

  /** Receives a row's fields in order. */
  public interface FieldConsumer {
    void accept(int index, String name, JsonValue value);
  }

  private final FlatObjectScanner scanner = new FlatObjectScanner();

  public void read(byte[] json, FieldConsumer fields) {
    if (json.length > JsonReader.MAX_MESSAGE_BYTES) {
      throw BadValueException.malformed(
          "the message has %s bytes, over the limit of %s MiB"
              .formatted(json.length, JsonReader.MAX_MESSAGE_BYTES >> 20));
    }
    if (!Utf8.isValid(json)) {
      throw BadValueException.malformed("the message is not valid UTF-8");
    }
    if (scanner.read(json, fields)) {
      return;
    }
    int start = JsonReader.skipByteOrderMark(json, 0, json.length);
    try (JsonReader reader = new JsonReader(json, start, json.length)) {
      if (reader.next() != JsonToken.START_OBJECT) {
        throw BadValueException.malformed("the message is not a JSON object");
      }
      int index = 0;
      for (String name = reader.nextField(); name != null; name = reader.nextField()) {
        fields.accept(index++, name, reader);
        reader.skip();
      }
      reader.requireEnd();
    }
  }
}
