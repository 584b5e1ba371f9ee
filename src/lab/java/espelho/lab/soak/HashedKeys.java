package espelho.lab.soak;

import espelho.lab.pipeline.PipelineYaml;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The keys of {@link AccountTable#HASHED}, and their hashes, computed without the job's code. */
final class HashedKeys {
  /** Every clear key begins with this, so that one search finds any of them. */
  static final String PREFIX = "731.905.468-";

  private static final String MASK_KEY = "the soak's key for masks, which is no secret";
  private static final String ALGORITHM = "HmacSHA256";

  private HashedKeys() {}

  /** For the pipeline that first reads the clear keys. */
  static void configure(PipelineYaml pipeline) {
    pipeline
        .set("mask_key", pipeline.secret("mask-key", MASK_KEY))
        .tableSetting(AccountTable.HASHED.sourceName(), "masks", Map.of("id", "hash"));
  }

  static String hash(String clear) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(MASK_KEY.getBytes(StandardCharsets.UTF_8), ALGORITHM));
      return HexFormat.of().formatHex(mac.doFinal(clear.getBytes(StandardCharsets.UTF_8)));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}
