package espelho.lab;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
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
    Path certificate = folder.resolve("server.crt");
    try {
      KeyStore keys = keyStore(store, PASSWORD, certificate, "san=dns:localhost", "bc:c");
      Files.delete(store);
      byte[] key = keys.getKey(ALIAS, PASSWORD.toCharArray()).getEncoded();
      Files.writeString(folder.resolve("server.key"), pem("PRIVATE KEY", key));
      return certificate;
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("Cannot make a certificate in " + folder, e);
    }
  }

  /**
   * Writes {@code client.crt}, which is its own authority, and its RSA key as {@code client.pk8}.
   */
  public static void client(Path folder) throws IOException, GeneralSecurityException {
    KeyStore keys =
        generate(
            "RSA", folder.resolve("client.p12"), PASSWORD, folder.resolve("client.crt"), "bc:c");
    Files.write(
        folder.resolve("client.pk8"), keys.getKey(ALIAS, PASSWORD.toCharArray()).getEncoded());
    Files.setPosixFilePermissions(
        folder.resolve("client.pk8"), PosixFilePermissions.fromString("rw-------"));
  }

  /**
   * Writes a PKCS12 key store with a new self-signed certificate, and that certificate as PEM.
   *
   * @param extensions values for keytool's {@code -ext}
   */
  public static KeyStore keyStore(
      Path store, String password, Path certificate, String... extensions) throws IOException {
    return generate("EC", store, password, certificate, extensions);
  }

  private static KeyStore generate(
      String algorithm, Path store, String password, Path certificate, String... extensions)
      throws IOException {
    List<String> keytool = new ArrayList<>();
    keytool.addAll(List.of(ExternalCommand.jdkProgram("keytool"), "-J-XX:TieredStopAtLevel=1"));
    keytool.addAll(
        List.of("-genkeypair", "-keyalg", algorithm, "-alias", ALIAS, "-dname", "CN=localhost"));
    keytool.addAll(List.of("-keystore", store.toString(), "-storepass", password));
    for (String extension : extensions) {
      keytool.addAll(List.of("-ext", extension));
    }
    ExternalCommand.run(keytool);
    try {
      KeyStore keys = KeyStore.getInstance(store.toFile(), password.toCharArray());
      Files.writeString(certificate, pem("CERTIFICATE", keys.getCertificate(ALIAS).getEncoded()));
      return keys;
    } catch (GeneralSecurityException e) {
      throw new IOException(e);
    }
  }

  static String pem(String label, byte[] content) {
    String body = Base64.getMimeEncoder().encodeToString(content);
    return "-----BEGIN " + label + "-----\r\n" + body + "\r\n-----END " + label + "-----\r\n";
  }
}
