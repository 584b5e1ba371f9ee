package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** A running job's pages in Flink's REST API. */
final class JobRestClient {
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private final URI job;

  JobRestClient(RunningCommand run) {
    job = run.restAddress();
  }

  JsonNode get(String path) throws IOException, InterruptedException {
    return send(HttpRequest.newBuilder(URI.create(job + path)));
  }

  JsonNode post(String path) throws IOException, InterruptedException {
    return send(
        HttpRequest.newBuilder(URI.create(job + path))
            .POST(HttpRequest.BodyPublishers.ofString("{}")));
  }

  private static JsonNode send(HttpRequest.Builder request)
      throws IOException, InterruptedException {
    HttpResponse<String> response =
        HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
    assertThat(response.statusCode()).as(response.body()).isBetween(200, 299);
    return new ObjectMapper().readTree(response.body());
  }
}
