package espelho.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.lab.ExternalPrograms;
import espelho.lab.PortAllocator;
import espelho.lab.TempWorkspace;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkRestClient;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A real Prometheus on loopback that scrapes a cluster. A query that does not parse throws. */
final class PrometheusServer implements AutoCloseable {
  private final TempWorkspace workspace = new TempWorkspace("espelho-prometheus-");
  private final int port = PortAllocator.free();

  PrometheusServer(FlinkCluster cluster) throws IOException {
    String targets =
        Stream.concat(Stream.of(cluster.jobManager()), cluster.taskManagers().stream())
            .map(process -> "'127.0.0.1:" + process.metricsPort() + "'")
            .collect(joining(", "));
    Path settings =
        Files.writeString(
            workspace.folder().resolve("prometheus.yaml"),
            "scrape_configs: [{job_name: flink, scrape_interval: 1s, static_configs: [{targets: [%s]}]}]"
                .formatted(targets));
    workspace.start(
        ExternalPrograms.prometheus(
                "--config.file=" + settings,
                "--storage.tsdb.path=" + workspace.folder().resolve("data"),
                "--web.listen-address=127.0.0.1:" + port)
            .redirectOutput(workspace.folder().resolve("prometheus.log").toFile()));
  }

  /** The value of each series that the expression yields now. */
  List<Double> query(String expression) {
    List<Double> values = new ArrayList<>();
    data("query?query=", expression)
        .path("result")
        .forEach(series -> values.add(series.at("/value/1").asDouble(Double.NaN)));
    return values;
  }

  /** The labels of each series that the expression yields now, as text. */
  List<String> series(String expression) {
    return data("query?query=", expression).findValues("metric").stream()
        .map(JsonNode::toString)
        .toList();
  }

  List<String> labelValues(String selector, String label) {
    List<String> values = new ArrayList<>();
    data("label/" + label + "/values?match%5B%5D=", selector)
        .forEach(value -> values.add(value.asText()));
    return values;
  }

  @Override
  public void close() {
    workspace.close();
  }

  private JsonNode data(String call, String argument) {
    return FlinkRestClient.at(port)
        .get("/api/v1/" + call + URLEncoder.encode(argument, UTF_8))
        .path("data");
  }
}
