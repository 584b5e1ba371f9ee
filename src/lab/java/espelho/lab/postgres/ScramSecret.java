package espelho.lab.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Base64;
import javax.crypto.Mac;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Precomputes a role's SCRAM secret with a low iteration count, to make logins cheap.
 *
 * <p>Each login repeats the hash that many times. The default of 4,096 would take most of the
 * tests' CPU time, so they set {@code espelho.lab.scram-iterations}. PostgreSQL before 16 has no
 * setting for the count, but it stores a ready-made secret as it is.
 */
final class ScramSecret {
  private static final Integer ITERATIONS = Integer.getInteger("espelho.lab.scram-iterations");

  private ScramSecret() {}

  /** The secret in RFC 5803's format, or the ASCII password itself if no count is set. */
  static String of(String password) {
    if (ITERATIONS == null) {
      return password;
    }
    byte[] salt = new byte[16];
    new SecureRandom().nextBytes(salt);
    try {
      byte[] salted =
          SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
              .generateSecret(new PBEKeySpec(password.toCharArray(), salt, ITERATIONS, 256))
              .getEncoded();
      byte[] storedKey = MessageDigest.getInstance("SHA-256").digest(hmac(salted, "Client Key"));
      return "SCRAM-SHA-256$%s:%s$%s:%s"
          .formatted(
              ITERATIONS, base64(salt), base64(storedKey), base64(hmac(salted, "Server Key")));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  private static String base64(byte[] bytes) {
    return Base64.getEncoder().encodeToString(bytes);
  }
}
