package espelho.encode.json;

import espelho.encode.bytes.ByteOutput;

/** The value that a reader is positioned on. Valid until the reader moves on. */
public interface JsonValue {

  /** Encodes JSON values, which arrive as ranges of valid UTF-8. */
  interface Writer {
    /** Writes the contents of a string, with its escapes decoded. */
    void text(byte[] utf8, int from, int to, ByteOutput out);

    /** Writes a number from its original digits. */
    void number(byte[] utf8, int from, int to, ByteOutput out);

    void bool(boolean value, ByteOutput out);

    /** Writes an object or an array from its original text. */
    void nested(byte[] utf8, int from, int to, ByteOutput out);
  }

  boolean isNull();

  /** Consumes the value, which must not be null. */
  void write(Writer writer, ByteOutput out);
}
