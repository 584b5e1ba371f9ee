package espelho.state.directory;

import java.io.IOException;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystemKind;
import org.apache.flink.core.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Removes the empty checkpoint folders that Flink leaves behind for each submission, except in an
 * object store, which has no folders.
 */
public final class EmptyFolderCleanup {

  private static final Logger LOG = LoggerFactory.getLogger(EmptyFolderCleanup.class);

  private EmptyFolderCleanup() {}

  /** Never deletes a file, so it is safe whatever other jobs are doing. */
  public static void removeFrom(StateDirectory directory) {
    Path checkpoints = new Path(directory.root(), "checkpoints");
    try {
      if (checkpoints.getFileSystem().getKind() == FileSystemKind.OBJECT_STORE) {
        return;
      }
      for (String submission : StateFiles.namesIn(checkpoints)) {
        prune(new Path(checkpoints, submission));
      }
    } catch (IOException e) {
      LOG.info("Empty folders in {} are left for the next submission.", checkpoints, e);
    }
  }

  /** Deletes the folder if no file is under it, and returns whether it did. */
  private static boolean prune(Path folder) throws IOException {
    FileStatus[] entries = folder.getFileSystem().listStatus(folder);
    if (entries == null) {
      return false;
    }
    boolean empty = true;
    for (FileStatus entry : entries) {
      empty &= entry != null && entry.isDir() && prune(entry.getPath());
    }
    return empty && folder.getFileSystem().delete(folder, false);
  }
}
