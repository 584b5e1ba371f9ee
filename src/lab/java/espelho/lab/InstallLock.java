package espelho.lab;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.function.Supplier;

/**
 * A file lock under which test JVMs find or install programs, so that none sees a partial install.
 */
public final class InstallLock {
  /** Set by the build. The demo and the benchmark run alone, and need no lock. */
  private static final String FILE = System.getProperty("espelho.lab.install-lock");

  private InstallLock() {}

  public static synchronized <T> T withLock(Supplier<T> findOrInstall) {
    if (FILE == null) {
      return findOrInstall.get();
    }
    try (FileChannel file = FileChannel.open(Path.of(FILE), CREATE, WRITE)) {
      file.lock();
      return findOrInstall.get();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
