package espelho.connector.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.SecretText;
import espelho.model.CheckFindings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Fails if the Kafka client's internal address parser changes. */
class BootstrapProbeTest {
  private final CheckFindings findings = new CheckFindings();

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1:%d", "SSL://127.0.0.1:%d", " , [::ffff:127.0.0.1]:%d"})
  void addressesAreReadAsTheClientReadsThem(String address) throws IOException {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      assertThat(reaches(address.formatted(server.getLocalPort()))).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "127.0.0.1:65536"})
  void anInvalidAddressIsNamed(String address) {
    assertThat(reaches(address)).isFalse();
    assertThat(findings.problems().toString()).contains(address + " is not valid");
  }

  private boolean reaches(String address) {
    return BootstrapProbe.reaches(
        new KafkaConnection("source", address, Map.of("security.protocol", new SecretText("SSL"))),
        findings);
  }
}
