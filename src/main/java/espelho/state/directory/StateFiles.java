package espelho.state.directory;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.UnsupportedFileSystemSchemeException;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.FunctionWithException;

/**
 * The file operations of {@code state_dir}, on any of Flink's file systems. Those for object stores
 * let their client's unchecked exceptions through, so here every failure is an {@link IOException}.
 */
final class StateFiles {

  /** The plugins' exception classes cannot be seen from here. */
  private static final Pattern DENIED =
      Pattern.compile("(?i)status code: 403|\\b403 Forbidden|permission denied");

  private StateFiles() {}

  static boolean exists(Path path) throws IOException {
    return on(path, files -> files.exists(path));
  }

  static long length(Path file) throws IOException {
    return on(file, files -> files.getFileStatus(file).getLen());
  }

  /** Empty if the folder does not exist. An unreadable folder is an error, never an empty list. */
  static List<String> namesIn(Path folder) throws IOException {
    if (!exists(folder)) {
      return List.of();
    }
    FileStatus[] entries = on(folder, files -> files.listStatus(folder));
    if (entries == null) {
      throw new IOException("cannot list " + folder);
    }
    // The local file system leaves a null where a file vanished during the listing.
    return Arrays.stream(entries)
        .filter(Objects::nonNull)
        .map(entry -> entry.getPath().getName())
        .toList();
  }

  /** Throws {@link FileNotFoundException} if there is no such file. */
  static byte[] read(Path file) throws IOException {
    return on(
        file,
        files -> {
          try (InputStream in = files.open(file)) {
            return in.readAllBytes();
          } catch (IOException e) {
            // The Presto plugin has no exception of its own for an object that is gone.
            throw files.exists(file) ? e : new FileNotFoundException(file.toString());
          }
        });
  }

  /** The bytes are durable when this returns. */
  static void write(Path file, FileSystem.WriteMode mode, byte[] bytes) throws IOException {
    on(
        file,
        files -> {
          try (FSDataOutputStream out = files.create(file, mode)) {
            out.write(bytes);
            out.flush();
            out.sync();
            return true;
          }
        });
  }

  static void delete(Path file) throws IOException {
    on(file, files -> files.delete(file, false));
  }

  static boolean isLocal(Path path) {
    String scheme = path.toUri().getScheme();
    return scheme == null || scheme.equals("file");
  }

  /**
   * Whether a failure may be a remote store's outage, and so says nothing of what the store holds.
   * Each client words an outage differently, so it is any failure that is not known to be another.
   */
  static boolean isOutage(Path path, Throwable failure) {
    return !isLocal(path) && ExceptionUtils.findThrowable(failure, StateFiles::isLasting).isEmpty();
  }

  private static boolean isLasting(Throwable cause) {
    return cause instanceof UnsupportedFileSystemSchemeException
        || cause instanceof AccessDeniedException
        || DENIED.matcher(String.valueOf(cause.getMessage())).find();
  }

  private static <T> T on(Path path, FunctionWithException<FileSystem, T, IOException> operation)
      throws IOException {
    try {
      return operation.apply(path.getFileSystem());
    } catch (UnsupportedFileSystemSchemeException e) {
      throw new IOException(
          "no file system is installed for %s://. Put Flink's plugin for it, such as flink-s3-fs-presto, in a folder of its own under extra-jars or, on a cluster, under Flink's plugins"
              .formatted(path.toUri().getScheme()),
          e);
    } catch (RuntimeException e) {
      throw new IOException(e.getMessage(), e);
    }
  }
}
