package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** State from every release still restores. SQL Server here is the stand-in. */
class StoredFormatsIT extends SessionClusterFixture {

  static Stream<Arguments> stored() {
    return Stream.of(StoredFormats.FOLDER.toFile().list())
        .flatMap(
            release ->
                Stream.of(StoredFormats.Case.values()).map(each -> Arguments.of(release, each)));
  }

  @ParameterizedTest
  @MethodSource("stored")
  void aStoredSavepointAndMarkerResume(String release, StoredFormats.Case each) throws IOException {
    ClusterPipeline scene = keep(each.scene(release, folder));
    Path stored = each.in(release);
    Path markers = Files.createDirectories(scene.state().resolve("marker"));
    Files.copy(stored.resolve("marker.json"), markers.resolve("1-1.json"));
    if (each.loaded) {
      scene
          .target()
          .execute("insert into item select id, 1, 'kept' from generate_series(1, 20) id");
    }
    scene.source().change();

    // The database that the marker names is long gone.
    SharedSessionCluster.running(
        cluster.submit(
            Map.of("execution.state-recovery.path", stored.resolve("savepoint").toString()),
            "run",
            scene.pipeline().write(),
            "--trust-target"));

    scene.assertFollows();
    assertThat(scene.timesEmptied()).isEqualTo(each.loaded ? 0 : 1);
    assertThat(scene.target().rows("select note from item where id = 10"))
        .containsExactly(each.loaded ? "kept" : ItemSource.LOADED_NOTE);
  }
}
