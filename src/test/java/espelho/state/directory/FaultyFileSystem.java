package espelho.state.directory;

import java.io.IOException;
import java.net.URI;
import java.util.function.Predicate;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;

/**
 * The local disk under the scheme {@code faulty}. It fails on chosen paths as an object store's
 * client does, which a real server cannot be made to do for one request.
 */
public final class FaultyFileSystem extends LocalFileSystem {

  public static final String OUTAGE = "Slow down (Service: Amazon S3; Status Code: 503)";
  static final String DENIED = "Access Denied (Service: Amazon S3; Status Code: 403)";

  private static volatile Predicate<String> failing = path -> false;
  private static volatile String message = "";

  /** Listing or opening such a path fails from now on. */
  public static void fail(Predicate<String> paths, String with) {
    message = with;
    failing = paths;
  }

  public static void recover() {
    failing = path -> false;
  }

  @Override
  public URI getUri() {
    return URI.create("faulty:///");
  }

  @Override
  public FileStatus[] listStatus(Path folder) throws IOException {
    failIfChosen(folder);
    return super.listStatus(folder);
  }

  @Override
  public FSDataInputStream open(Path file) throws IOException {
    failIfChosen(file);
    return super.open(file);
  }

  private static void failIfChosen(Path path) {
    if (failing.test(path.getPath())) {
      throw new IllegalStateException(message);
    }
  }

  /** Registered as a service. */
  public static final class Factory implements FileSystemFactory {
    @Override
    public String getScheme() {
      return "faulty";
    }

    @Override
    public FileSystem create(URI uri) {
      return new FaultyFileSystem();
    }
  }
}
