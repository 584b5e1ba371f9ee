package espelho.source.sqlserver.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.model.MaskKey;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Replaces a masked column's value with a keyed hash, before {@link ImageDigester} hashes it. Those
 * hashes are spilled to disk, and a value with few possibilities could be guessed from them.
 */
final class ValueBlinder {
  private static final String ALGORITHM = "HmacSHA256";

  /** No UTF-8 text starts so, which keeps these hashes apart from those that are replicated. */
  private static final byte[] LABEL = {(byte) 0xff, 'r', 'o', 'w'};

  /** For tables without a {@code mask_key}. A transaction's images are paired in one process. */
  private static final byte[] PROCESS_KEY = new byte[32];

  static {
    new SecureRandom().nextBytes(PROCESS_KEY);
  }

  private final Mac mac;

  ValueBlinder(@Nullable MaskKey key) {
    mac = key == null ? processMac() : key.newMac();
  }

  byte[] blind(Object value) {
    mac.update(LABEL);
    return mac.doFinal(value instanceof byte[] bytes ? bytes : value.toString().getBytes(UTF_8));
  }

  private static Mac processMac() {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(PROCESS_KEY, ALGORITHM));
      return mac;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Every Java has " + ALGORITHM + ".", e);
    }
  }
}
