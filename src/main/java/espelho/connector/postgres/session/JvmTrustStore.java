package espelho.connector.postgres.session;

import espelho.model.EspelhoException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.Base64;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/**
 * Copies the JVM's authorities to a file. Of the driver's SSL factories, one trusts those
 * authorities and another sends client certificates, and that one reads authorities only from a
 * file.
 */
final class JvmTrustStore {
  private JvmTrustStore() {}

  /** Returns a temporary PEM file that only this user can write. The caller deletes it. */
  static Path export() {
    try {
      String pem = asPem();
      return Files.writeString(Files.createTempFile("espelho-authorities-", ".pem"), pem);
    } catch (IOException | GeneralSecurityException e) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The JVM's trust store cannot be read, or copied to java.io.tmpdir for use with a client certificate. Set target.ssl_root_cert, or make that folder writable.");
    }
  }

  private static String asPem() throws GeneralSecurityException {
    TrustManagerFactory factory =
        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init((KeyStore) null);
    StringBuilder pem = new StringBuilder();
    for (TrustManager manager : factory.getTrustManagers()) {
      if (manager instanceof X509TrustManager trust) {
        for (X509Certificate authority : trust.getAcceptedIssuers()) {
          pem.append("-----BEGIN CERTIFICATE-----\n")
              .append(Base64.getMimeEncoder().encodeToString(authority.getEncoded()))
              .append("\n-----END CERTIFICATE-----\n");
        }
      }
    }
    return pem.toString();
  }
}
