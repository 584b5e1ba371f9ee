package espelho.state.directory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.RestorePointLocations;
import espelho.state.SampleState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StateDirectoryTest {

  @TempDir Path temporary;
  private Path root;
  private StateDirectory directory;

  @BeforeEach
  void chooseAnAwkwardPath() {
    Path stateDir = temporary.resolve("my state #1 100%");
    root = stateDir.resolve("erp");
    directory = StateDirectory.of(stateDir.toString(), "erp");
  }

  @Test
  void theLastMarkerComesBackWholeAndOldOnesAreTidied() throws IOException {
    MarkerStore store = directory.markers();
    assertThat(store.read()).isEmpty();

    IntStream.rangeClosed(1, 12)
        .forEach(number -> store.write(SampleState.marker(1, "owner " + number)));

    assertThat(directory.markers().read()).contains(SampleState.marker(1, "owner 12"));
    assertThat(root.resolve("marker").toFile().list()).hasSize(3);
  }

  @Test
  void aStaleCommitterCannotCoverItsSuccessorsMarker() {
    MarkerStore stale = directory.markers();
    stale.write(SampleState.marker(9, "stale"));
    directory.markers().write(SampleState.marker(10, "successor"));

    IntStream.range(0, 5).forEach(unused -> stale.write(SampleState.marker(9, "stale")));

    assertThat(directory.markers().read()).map(Marker::owner).contains("successor");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "{\"version\":1,\"own", "\0\0\0\0"})
  void aTornWriteLeavesTheMarkerBeforeIt(String torn) throws IOException {
    directory.markers().write(SampleState.marker(1, "first"));
    Files.writeString(root.resolve("marker/2-1.json"), torn);
    assertThat(directory.markers().read()).map(Marker::owner).contains("first");

    directory.markers().write(SampleState.marker(2, "second"));
    assertThat(directory.markers().read()).map(Marker::owner).contains("second");
  }

  @Test
  void aDamagedMarkerIsNotMistakenForANewPipeline() throws IOException {
    directory.markers().write(SampleState.marker(4, "first"));
    Files.writeString(root.resolve("marker/4-1.json"), "{");

    assertThatThrownBy(directory.markers()::read).hasMessageContaining("damaged");
  }

  @Test
  void theRestorePointIsTheNewestCheckpointElseTheStopSavepointElseTheStart() throws IOException {
    Path start = snapshot("start");
    RestorePointLocations job =
        new RestorePointLocations(
            "owner", "job", root.resolve("stop").toString(), start.toString());
    assertThat(new RestorePointFinder(directory).newestOf(job)).contains(start.toString());

    Path stop = snapshot("stop");
    assertThat(new RestorePointFinder(directory).newestOf(job)).contains(stop.toString());

    snapshot("checkpoints/owner/job/chk-9");
    snapshot("checkpoints/owner/job/chk-10");
    snapshot("checkpoints/other/job/chk-99");
    Files.createDirectories(root.resolve("checkpoints/owner/job/chk-11"));
    assertThat(new RestorePointFinder(directory).newestOf(job).orElseThrow())
        .endsWith("owner/job/chk-10");
  }

  @Test
  void probingLeavesNothingBehind() throws IOException {
    directory.checkWritable();

    assertThat(temporary).isEmptyDirectory();
  }

  private Path snapshot(String folder) throws IOException {
    return Files.createFile(Files.createDirectories(root.resolve(folder)).resolve("_metadata"))
        .getParent();
  }
}
