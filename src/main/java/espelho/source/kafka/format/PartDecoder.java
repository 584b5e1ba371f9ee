package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import org.jspecify.annotations.Nullable;

/** Decodes keys, or values, of one encoding. Not thread-safe. */
interface PartDecoder {
  /** May throw {@link BadMessageException}. */
  DecodedPart read(byte @Nullable [] bytes);
}
