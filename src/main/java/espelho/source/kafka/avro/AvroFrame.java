package espelho.source.kafka.avro;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A schema registry's wire format: a zero byte, the schema's id in four bytes, then the value. */
public final class AvroFrame {
  static final int HEADER_BYTES = 5;

  private AvroFrame() {}

  /** Neither JSON nor text in UTF-8 starts with a zero byte. Ids count up from 1. */
  public static boolean isFramed(byte @Nullable [] bytes) {
    return bytes != null && bytes.length >= HEADER_BYTES && bytes[0] == 0 && schemaId(bytes) > 0;
  }

  public static int schemaId(byte[] framed) {
    return ByteBuffer.wrap(framed).getInt(1);
  }
}
