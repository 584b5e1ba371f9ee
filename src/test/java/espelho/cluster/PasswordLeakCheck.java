package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.lab.ProjectPaths;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkRestClient;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Searches all that a cluster keeps or tells for a scene's passwords. */
final class PasswordLeakCheck {
  private PasswordLeakCheck() {}

  static void assertNowhere(ClusterPipeline scene, FlinkCluster cluster, String job)
      throws IOException {
    Map<String, String> places = new TreeMap<>();
    read(cluster.folder(), places);
    read(scene.state(), places);
    for (String page : pages(cluster.rest(), job)) {
      places.put(page, cluster.rest().text(page));
    }
    assertThat(holding("${file:" + scene.folder(), places))
        .as("job graphs, which hold the references")
        .isNotEmpty();
    assertThat(places.keySet())
        .anyMatch(name -> name.endsWith("_metadata"))
        .anyMatch(name -> name.endsWith(".log"));
    assertThat(holding(scene.source().password(), places)).isEmpty();
    assertThat(holding(scene.target().password(), places)).isEmpty();
  }

  private static List<String> holding(String text, Map<String, String> places) {
    return places.keySet().stream().filter(name -> places.get(name).contains(text)).toList();
  }

  private static List<String> pages(FlinkRestClient rest, String job) {
    List<String> pages =
        new ArrayList<>(
            List.of("/jobmanager/config", "/jobmanager/environment", "/jobmanager/thread-dump"));
    Stream.of("", "/config", "/jobmanager/config", "/plan", "/exceptions", "/accumulators")
        .forEach(page -> pages.add("/jobs/" + job + page));
    Stream.of("", "/config").forEach(page -> pages.add("/jobs/" + job + "/checkpoints" + page));
    for (JsonNode vertex : rest.get("/jobs/" + job).path("vertices")) {
      pages.add("/jobs/" + job + "/vertices/" + vertex.path("id").asText() + "/metrics");
    }
    for (JsonNode manager : rest.get("/taskmanagers").path("taskmanagers")) {
      pages.add("/taskmanagers/" + manager.path("id").asText() + "/thread-dump");
    }
    return pages;
  }

  /** Files come and go while a job runs, which {@link Files#walk} does not survive. */
  private static void read(Path path, Map<String, String> places) throws IOException {
    File[] children = path.toFile().listFiles();
    if (children != null) {
      for (File child : children) {
        read(child.toPath(), places);
      }
    } else if (!path.toString().endsWith(".jar")
        && path.toFile().length() != Files.size(ProjectPaths.jar())) {
      try {
        places.put(path.toString(), Files.readString(path, StandardCharsets.ISO_8859_1));
      } catch (NoSuchFileException gone) {
        places.remove(path.toString());
      }
    }
  }
}
