package espelho.encode.json;

import espelho.encode.bytes.ByteOutput;

/** The value that a reader is positioned on. Valid until the reader moves on. */
public interface JsonValue {

  /** Encodes JSON values, which arrive as ranges of valid UTF-8. */
  interface ValueSink {
    /** Writes a string's contents with its escapes decoded, or an object's or array's own text. */
    void writeText(byte[] utf8, int from, int to, ByteOutput out);

    /** Writes a number from its original digits. */
    void writeNumber(byte[] utf8, int from, int to, ByteOutput out);

    void writeBoolean(boolean value, ByteOutput out);
  }

  boolean isNull();

  /** Writes the value, which must not be null, and moves the reader to its last token. */
  void write(ValueSink sink, ByteOutput out);
}
