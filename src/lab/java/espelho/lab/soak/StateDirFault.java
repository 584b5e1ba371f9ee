package espelho.lab.soak;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Makes writes to a pipeline's state directory fail, even for root, by taking the next names:
 * directories in place of marker files, or files in place of checkpoint directories.
 */
final class StateDirFault implements AutoCloseable {
  private static final Pattern NUMBERED = Pattern.compile("(\\d+-|chk-)(\\d+)(\\.json|)");
  private static final int NAMES_AHEAD = 60;

  private final List<Path> obstacles = new ArrayList<>();

  static StateDirFault ofMarker(Path state) {
    return new StateDirFault(state.resolve("marker"), 1);
  }

  static StateDirFault ofCheckpoints(Path state) {
    return new StateDirFault(state.resolve("checkpoints"), 3);
  }

  private StateDirFault(Path folder, int depth) {
    for (Path existing : entries(folder, depth)) {
      Matcher name = NUMBERED.matcher(existing.getFileName().toString());
      for (int i = 1; name.matches() && i <= NAMES_AHEAD; i++) {
        long number = Long.parseLong(name.group(2)) + i;
        occupy(existing.resolveSibling(name.group(1) + number + name.group(3)));
      }
    }
  }

  @Override
  public void close() {
    try {
      for (Path obstacle : obstacles) {
        Files.deleteIfExists(obstacle);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void occupy(Path path) {
    try {
      boolean isMarker = path.toString().endsWith(".json");
      obstacles.add(isMarker ? Files.createDirectory(path) : Files.createFile(path));
    } catch (FileAlreadyExistsException | NoSuchFileException theJobCameFirst) {
      return;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Unlike Files.walk, this tolerates entries that are deleted meanwhile. */
  private static List<Path> entries(Path folder, int depth) {
    String[] names = folder.toFile().list();
    return Arrays.stream(names == null ? new String[0] : names)
        .map(folder::resolve)
        .flatMap(entry -> depth == 1 ? Stream.of(entry) : entries(entry, depth - 1).stream())
        .toList();
  }
}
