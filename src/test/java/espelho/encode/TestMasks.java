package espelho.encode;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import espelho.config.SecretMaskKey;
import espelho.config.SecretText;
import espelho.model.Mask;
import espelho.model.TableShaping;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/** A mask key, and hashes under it that Python's {@code hmac} module computed. */
public final class TestMasks {
  public static final String KEY = "a-key-of-at-least-32-bytes-for-masks";
  public static final String CPF = "123.456.789-09";
  public static final String HASH_OF_CPF =
      "1ac9c6a2661ae79e839a2031806ec4eb24c7905f7325a256aae4fdaccdb7bd88";
  public static final String HASH_OF_42 =
      "88bb656010b53ffe07720c5c0f4ac0ecaeb06dd9f6c884851d7e339555228986";

  private TestMasks() {}

  public static TableShaping shaping(Map<String, Mask> masks) {
    return new TableShaping(masks, SecretMaskKey.of(new SecretText(KEY)), null);
  }

  /** The bytes of every file under a folder, as one text to search. */
  public static String contents(Path folder) throws IOException {
    StringBuilder all = new StringBuilder();
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        all.append(Files.readString(file, ISO_8859_1));
      }
    }
    return all.toString();
  }
}
