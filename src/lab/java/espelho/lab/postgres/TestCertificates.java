package espelho.lab.postgres;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** Makes throw-away TLS certificates with the JDK's keytool. */
public final class TestCertificates {
  private static final String ALIAS = "server";
  private static final String PASSWORD = "throw-away";

  private TestCertificates() {}

  /**
   * Writes {@code server.crt} and {@code server.key}, valid for the name {@code localhost} alone.
   *
   * @return the certificate, which is its own authority
   */
  public static Path selfSigned(Path folder) {
    Path store = folder.resolve("server.p12");
    List<String> keytool = new ArrayList<>();
    keytool.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
    keytool.addAll(List.of("-genkeypair", "-keyalg", "EC", "-alias", ALIAS));
    keytool.addAll(List.of("-dname", "CN=localhost", "-ext", "san=dns:localhost", "-ext", "bc:c"));
    keytool.addAll(List.of("-keystore", store.toString(), "-storepass", PASSWORD));
    ExternalCommand.run(keytool);
    try {
      KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
      Files.delete(store);
      byte[] key = keys.getKey(ALIAS, PASSWORD.toCharArray()).getEncoded();
      Files.writeString(folder.resolve("server.key"), pem("PRIVATE KEY", key));
      byte[] certificate = keys.getCertificate(ALIAS).getEncoded();
      return Files.writeString(folder.resolve("server.crt"), pem("CERTIFICATE", certificate));
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("Cannot make a certificate in " + folder, e);
    }
  }

  private static String pem(String label, byte[] content) {
    String body = Base64.getMimeEncoder().encodeToString(content);
    return "-----BEGIN " + label + "-----\r\n" + body + "\r\n-----END " + label + "-----\r\n";
  }
}
