package espelho.encode.json;

import com.fasterxml.jackson.core.JsonParser;
import java.io.ByteArrayInputStream;
import java.io.IOException;

/**
 * Feeds successive small messages to one Jackson parser, as a stream of top-level values. In the
 * ORDERS benchmark, a new parser for each message makes encoding take about 6% more CPU.
 */
final class ReusedParser extends ByteArrayInputStream {
  /** Fits Jackson's input buffer, so that no token spans two reads. */
  static final int MAX_MESSAGE_BYTES = 4000;

  /** Limits the field names that one parser can accumulate. */
  private static final int MAX_TOTAL_BYTES = 128 << 10;

  private final JsonParser parser;
  private int totalBytes;

  ReusedParser() {
    super(new byte[0]);
    try {
      parser = JsonReader.FACTORY.createParser(this);
    } catch (IOException e) {
      throw new InvalidJsonException(e, 0);
    }
  }

  /** The previous message must have been read to its last token. Closing the reader ends reuse. */
  JsonReader open(byte[] message) {
    buf = message;
    pos = 0;
    count = message.length;
    totalBytes += message.length;
    return new JsonReader(message, parser, totalBytes - message.length);
  }

  boolean isExhausted() {
    return totalBytes > MAX_TOTAL_BYTES;
  }
}
