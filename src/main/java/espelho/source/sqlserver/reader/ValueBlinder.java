package espelho.source.sqlserver.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Replaces a masked column's value with a keyed hash, before {@link ImageDigester} hashes it. Those
 * hashes are spilled to disk, and a value with few possibilities could be guessed from them.
 */
final class ValueBlinder {
  private static final String ALGORITHM = "HmacSHA256";

  /** Stored nowhere, since a transaction's images are paired within one process. */
  private static final byte[] PROCESS_KEY = new byte[32];

  static {
    new SecureRandom().nextBytes(PROCESS_KEY);
  }

  private final Mac mac = processMac();

  byte[] blind(Object value) {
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
