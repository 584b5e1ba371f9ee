package espelho.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.encode.TestMasks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SecretMaskKeyTest {
  @Test
  void theStoredFingerprintNeverChanges() {
    assertThat(SecretMaskKey.of(new SecretText(TestMasks.KEY)).fingerprint())
        .isEqualTo("26b35d93a521fd58");
  }

  @Test
  void aProcessThatFindsAnotherSecretStops(@TempDir Path folder)
      throws IOException, ClassNotFoundException {
    Path file = Files.writeString(folder.resolve("key"), TestMasks.KEY + "\n");
    SecretMaskKey client = SecretMaskKey.of(new SecretText("${file:" + file + "}"));
    byte[] serialized = InstantiationUtil.serializeObject(client);
    assertThat(new String(serialized, ISO_8859_1)).doesNotContain(TestMasks.KEY);
    SecretMaskKey task =
        InstantiationUtil.deserializeObject(serialized, getClass().getClassLoader());
    assertThat(task.newMac().doFinal()).isEqualTo(client.newMac().doFinal());

    for (String other : List.of(TestMasks.KEY + "!", "")) {
      Files.writeString(file, other);
      assertThatThrownBy(task::newMac)
          .hasMessageContaining("same value wherever the job runs")
          .hasMessageNotContaining(TestMasks.KEY);
    }
  }
}
