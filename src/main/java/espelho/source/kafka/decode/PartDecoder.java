package espelho.source.kafka.decode;

import espelho.encode.bytes.BadMessageException;
import org.jspecify.annotations.Nullable;

/** Decodes keys, or values, of one encoding. Not thread-safe. */
public interface PartDecoder {
  /** May throw {@link BadMessageException}. */
  DecodedPart read(byte @Nullable [] bytes);
}
