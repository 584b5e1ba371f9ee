package espelho.encode.json;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import espelho.encode.bytes.BadValueException;
import java.io.IOException;

/** Replaces a Jackson exception, whose message quotes the input, with its kind and byte offset. */
final class InvalidJsonException extends BadValueException {
  private static final long serialVersionUID = 1L;

  private static final String OVER_LIMIT =
      "nests deeper than %s levels, or has a name longer than %s KiB";

  private final boolean overLimit;
  private final long offset;

  InvalidJsonException(IOException failure) {
    this(
        failure instanceof StreamConstraintsException,
        failure instanceof JsonProcessingException invalid && invalid.getLocation() != null
            ? invalid.getLocation().getByteOffset()
            : -1);
  }

  private InvalidJsonException(boolean overLimit, long offset) {
    super((overLimit ? "the JSON " : "it ") + flaw(overLimit, offset, 0), CORRECT_THE_PRODUCER);
    this.overLimit = overLimit;
    this.offset = offset;
  }

  /** What is wrong, as the rest of a sentence, for JSON that starts at this byte of a message. */
  String flaw(int start) {
    return flaw(overLimit, offset, start);
  }

  private static String flaw(boolean overLimit, long offset, int start) {
    return overLimit
        ? OVER_LIMIT.formatted(JsonReader.MAX_DEPTH, JsonReader.MAX_NAME_BYTES >> 10)
        : "is not valid JSON" + (offset < 0 ? "" : " near byte " + (start + offset));
  }
}
