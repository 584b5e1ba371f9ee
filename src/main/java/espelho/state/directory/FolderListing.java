package espelho.state.directory;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;

/** Lists a folder the same way on every Flink file system. */
final class FolderListing {

  private FolderListing() {}

  /** Empty if the folder does not exist. An unreadable folder is an error, never an empty list. */
  static List<String> namesIn(Path folder) throws IOException {
    if (!folder.getFileSystem().exists(folder)) {
      return List.of();
    }
    FileStatus[] entries = folder.getFileSystem().listStatus(folder);
    if (entries == null) {
      throw new IOException("cannot list " + folder);
    }
    // The local file system leaves a null where a file vanished during the listing.
    return Arrays.stream(entries)
        .filter(Objects::nonNull)
        .map(entry -> entry.getPath().getName())
        .toList();
  }
}
