package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.junit.jupiter.api.Test;

class DamagedSnapshotIT extends KafkaFixture {

  @Test
  void aCutOrMissingFileIsRefusedUnlessTheCheckpointBeforeItIsWhole() throws IOException {
    topic.send(book("c", 1, "Iracema"));
    Configuration stateInFiles =
        new Configuration().set(CheckpointingOptions.FS_SMALL_FILE_THRESHOLD, MemorySize.ZERO);
    RunningCommand.start(stateInFiles, "run", pipeline.write(), "--until-caught-up")
        .end()
        .assertDone();
    Path metadata = onlyMetadata();
    Path checkpoint = metadata.getParent();
    Path state;
    try (Stream<Path> files = Files.list(checkpoint)) {
      state = files.filter(file -> !file.equals(metadata)).findFirst().orElseThrow();
    }

    for (Path file : new Path[] {metadata, state}) {
      byte[] whole = Files.readAllBytes(file);
      for (int length : new int[] {0, whole.length / 2, whole.length - 1}) {
        Files.write(file, Arrays.copyOf(whole, length));
        assertRefused(checkpoint, file);
      }
      Files.write(file, whole);
    }
    Path away = Files.move(state, folder.resolve("away"));
    assertRefused(checkpoint, state);
    Files.move(away, state);

    // What a kill leaves on a file system that shows a file before it is closed.
    // Cancelling during a checkpoint may have left the folder already.
    Path next = Files.createDirectories(checkpoint.resolveSibling("chk-" + (number(metadata) + 1)));
    Files.write(next.resolve("_metadata"), Arrays.copyOf(Files.readAllBytes(metadata), 40));
    topic.send(book("c", 2, "Senhora"));
    RunningCommand.catchUp(pipeline).assertDone(next.getFileName().toString());
    assertBooks("1|Iracema", "2|Senhora");
  }

  private void assertRefused(Path checkpoint, Path file) {
    String name = file.getFileName().toString();
    RunningCommand.start("check", pipeline.write()).end().assertRefused(name, "group_id_suffix");
    Configuration named =
        new Configuration().set(StateRecoveryOptions.SAVEPOINT_PATH, checkpoint.toString());
    RunningCommand.start(named, "run", pipeline.write())
        .end()
        .assertRefused(name, "without naming");
  }

  /** Cancelling can leave the checkpoint before the last, which would be resumed from. */
  private Path onlyMetadata() throws IOException {
    try (Stream<Path> files = Files.walk(pipeline.stateDir())) {
      List<Path> found =
          files
              .filter(file -> file.endsWith("_metadata"))
              .sorted(Comparator.comparingLong(DamagedSnapshotIT::number).reversed())
              .toList();
      assertThat(found).isNotEmpty();
      for (Path earlier : found.subList(1, found.size())) {
        Files.delete(earlier);
      }
      return found.get(0);
    }
  }

  private static long number(Path metadata) {
    return Long.parseLong(metadata.getParent().getFileName().toString().substring("chk-".length()));
  }
}
