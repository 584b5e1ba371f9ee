package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.ProjectPaths;
import espelho.lab.TempWorkspace;
import espelho.lab.flink.FlinkRestClient;
import espelho.lab.postgres.PostgresServer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;
import org.apache.kafka.common.Uuid;

/**
 * Makes a release's savepoints and markers. Each savepoint holds rows that the target has not had,
 * so restoring it reads every kind of state.
 */
final class StoredFormats {
  static final Path FOLDER = ProjectPaths.ROOT.resolve("src/test/resources/espelho/cluster/stored");

  private static final Pattern TOPIC_ID = Pattern.compile("\"topic/[^\"]+\":\"([^\"]+)");

  enum Case {
    KAFKA_STREAMING(ItemSource.Kind.KAFKA, true),
    SQLSERVER_LOADING(ItemSource.Kind.SQL_SERVER, false),
    SQLSERVER_STREAMING(ItemSource.Kind.SQL_SERVER, true);

    private final ItemSource.Kind kind;
    final boolean loaded;

    Case(ItemSource.Kind kind, boolean loaded) {
      this.kind = kind;
      this.loaded = loaded;
    }

    Path in(String release) {
      return FOLDER.resolve(release).resolve(name().toLowerCase(Locale.ROOT));
    }

    /** The same every time, down to the source's positions. */
    ClusterPipeline scene(String release, Path parent) {
      String name = "stored-" + release.replace('.', '_') + "-" + in(release).getFileName();
      ItemSource source = kind.open(name);
      source.fixCommitTimes();
      return ClusterPipeline.named(name, PostgresServer.shared(), source, parent);
    }
  }

  private StoredFormats() {}

  public static void main(String[] arguments) throws IOException {
    try (TempWorkspace workspace = new TempWorkspace("espelho-formats-")) {
      for (Case each : Case.values()) {
        try (ClusterPipeline scene = each.scene(arguments[0], workspace.folder())) {
          store(each, scene, each.in(arguments[0]));
          System.out.println("Stored " + ProjectPaths.ROOT.relativize(each.in(arguments[0])));
        }
      }
    }
    System.exit(0);
  }

  private static void store(Case each, ClusterPipeline scene, Path into) throws IOException {
    FlinkRestClient rest = SharedSessionCluster.rest();
    String job = SharedSessionCluster.start(scene.committingOnRequest());
    if (each.loaded) {
      ClusterPipeline.eventually(
          () -> {
            rest.checkpoint(job);
            assertThat(marker(scene)).contains("STREAMING");
            assertThat(scene.rows()).isEqualTo(scene.source().rows());
          });
      scene.source().change();
    }
    FileUtils.deleteDirectory(into.toFile());
    Path metadata = Files.createDirectories(into.resolve("savepoint")).resolve("_metadata");
    ClusterPipeline.eventually(
        () -> {
          Path taken = Path.of(rest.savepoint(job).substring("file:".length()));
          assertThat(taken.toFile().list()).containsExactly("_metadata");
          String bytes = Files.readString(taken.resolve("_metadata"), StandardCharsets.ISO_8859_1);
          assertThat(bytes)
              .contains(each.loaded ? ItemSource.CHANGED_NOTE : ItemSource.LOADED_NOTE);
          // Inline state is named after the folder, which is never opened. Lengths must stay.
          String folder = taken.getParent().toString();
          Files.writeString(
              metadata,
              withoutTopicIds(bytes, scene).replace(folder, "/" + "_".repeat(folder.length() - 1)),
              StandardCharsets.ISO_8859_1);
        });
    rest.cancel(job);
    Files.writeString(into.resolve("marker.json"), withoutTopicIds(marker(scene), scene) + "\n");
  }

  /** A topic's id is random. This one, of the same length, stands for a broker that gives none. */
  private static String withoutTopicIds(String stored, ClusterPipeline scene) throws IOException {
    Matcher id = TOPIC_ID.matcher(marker(scene));
    return id.find() ? stored.replace(id.group(1), Uuid.ZERO_UUID.toString()) : stored;
  }

  private static String marker(ClusterPipeline scene) throws IOException {
    try (Stream<Path> files = Files.list(scene.state().resolve("marker"))) {
      return Files.readString(
          files
              .max(
                  Comparator.comparing((Path file) -> file.toString().length())
                      .thenComparing(file -> file))
              .orElseThrow());
    }
  }
}
