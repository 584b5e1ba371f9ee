package espelho.flink.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.junit.jupiter.api.Test;

class EmbeddedFlinkIT {
  @Test
  void theFlinkThatAQuerySourceStartsRefusesOtherOriginsToo() throws Exception {
    try (MiniCluster cluster = EmbeddedFlink.start(new Configuration(), 1)) {
      URI own = cluster.getRestAddress().get();
      // Flink answers 503 until it has elected its leader.
      await().untilAsserted(() -> assertThat(status(own, own.toString())).isEqualTo(200));
      assertThat(status(own, "https://other.example")).isEqualTo(403);
    }
  }

  private static int status(URI server, String origin) throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(server.resolve("/config")).header("Origin", origin).build();
    return HttpClient.newHttpClient()
        .send(request, HttpResponse.BodyHandlers.discarding())
        .statusCode();
  }
}
