package espelho.lab.postgres;

import espelho.lab.ExternalCommand;
import espelho.lab.InstallLock;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds PostgreSQL's programs on this machine, installing them if there are none. */
final class PostgresBinaries {
  static final boolean AS_ROOT = System.getProperty("user.name").equals("root");
  static final boolean ON_MAC = System.getProperty("os.name").startsWith("Mac");

  private static final String SETTING = "ESPELHO_PG_BIN";

  /** The account that runs the server cannot read root's home directory. */
  private static final Path CONDA_PREFIX =
      AS_ROOT
          ? Path.of("/var/cache/espelho/postgresql")
          : Path.of(System.getProperty("user.home"), ".cache", "espelho", "postgresql");

  private static final List<String> INSTALL_ROOTS =
      List.of(
          "/usr/lib/postgresql",
          "/usr",
          "/usr/local",
          "/opt/homebrew/opt",
          "/usr/local/opt",
          "/Applications/Postgres.app/Contents/Versions");

  private PostgresBinaries() {}

  static synchronized Path folder() {
    String chosen = System.getenv(SETTING);
    if (chosen != null) {
      if (!holdsServer(Path.of(chosen))) {
        throw new IllegalStateException(
            SETTING + " is " + chosen + ", which lacks initdb, pg_ctl or postgres.");
      }
      return Path.of(chosen).toAbsolutePath();
    }
    return InstallLock.withLock(() -> find().or(PostgresBinaries::install))
        .orElseThrow(PostgresBinaries::missing);
  }

  private static Optional<Path> find() {
    return Stream.of(
            ExternalCommand.onPath("initdb").map(Path::getParent).stream(),
            INSTALL_ROOTS.stream().flatMap(PostgresBinaries::binFoldersNewestFirst),
            Stream.of(CONDA_PREFIX.resolve("bin")))
        .flatMap(folders -> folders)
        .filter(PostgresBinaries::holdsServer)
        .findFirst();
  }

  private static Stream<Path> binFoldersNewestFirst(String root) {
    File[] children = new File(root).listFiles();
    return children == null
        ? Stream.empty()
        : Stream.of(children).sorted(Comparator.reverseOrder()).map(c -> c.toPath().resolve("bin"));
  }

  private static boolean holdsServer(Path folder) {
    return Stream.of("initdb", "pg_ctl", "postgres")
        .allMatch(program -> Files.isExecutable(folder.resolve(program)));
  }

  private static Optional<Path> install() {
    if (AS_ROOT && ExternalCommand.onPath("apt-get").isPresent()) {
      System.err.println("Installing PostgreSQL with apt-get.");
      ExternalCommand.run(List.of("apt-get", "update", "-q"));
      ExternalCommand.run(
          List.of("apt-get", "install", "-qy", "--no-install-recommends", "postgresql"));
    } else if (ExternalCommand.onPath("micromamba").isPresent()) {
      System.err.println("Installing PostgreSQL from conda-forge into " + CONDA_PREFIX + ".");
      String prefix = CONDA_PREFIX.toString();
      ExternalCommand.run(
          List.of("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "postgresql"));
    }
    return find();
  }

  private static IllegalStateException missing() {
    String line =
        ON_MAC
            ? "brew install postgresql@17"
            : ExternalCommand.onPath("dnf").isPresent()
                ? "sudo dnf install postgresql-server postgresql-contrib"
                : "sudo apt-get install postgresql";
    return new IllegalStateException(
        "PostgreSQL's programs were not found. Set %s to their folder, or install them:%n  %s"
            .formatted(SETTING, line));
  }
}
