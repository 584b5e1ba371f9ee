package espelho.model;

import java.io.Serializable;
import javax.crypto.Mac;

/** The secret of {@link Mask.Hash}. It is serialized as a reference, and resolved where used. */
public interface MaskKey extends Serializable {
  /** Tells this key from others, and reveals no more of it than a hashed value does. */
  String fingerprint();

  /**
   * A new HMAC-SHA-256 under the key.
   *
   * @throws EspelhoException if this process lacks the secret, or has another than the client had
   */
  Mac newMac();
}
