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

  private static final String DEBIAN_ROOT = "/usr/lib/postgresql";

  private static final List<String> INSTALL_ROOTS =
      List.of(
          DEBIAN_ROOT,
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

  /** Adds PostGIS to the installation that holds this program, if it is Debian's or our own. */
  static void installPostgis(Path program, int majorVersion) {
    if (program.startsWith(CONDA_PREFIX)) {
      System.err.println("Installing PostGIS from conda-forge into " + CONDA_PREFIX + ".");
      fromCondaForge("install", "postgresql=" + majorVersion, "postgis");
    } else if (AS_ROOT && program.startsWith(DEBIAN_ROOT)) {
      System.err.println("Installing PostGIS with apt-get.");
      fromDebian(debianPostgis(majorVersion));
    }
  }

  static IllegalStateException missingPostgis(int majorVersion) {
    String line = installLine("postgis", "postgis", debianPostgis(majorVersion));
    return new IllegalStateException(
        "The tests need PostGIS for PostgreSQL %d. Install it:%n  %s"
            .formatted(majorVersion, line));
  }

  private static String debianPostgis(int majorVersion) {
    return "postgresql-" + majorVersion + "-postgis-3";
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
      fromDebian("postgresql");
    } else if (ExternalCommand.onPath("micromamba").isPresent()) {
      System.err.println("Installing PostgreSQL from conda-forge into " + CONDA_PREFIX + ".");
      fromCondaForge("create", "postgresql", "postgis");
    }
    return find();
  }

  private static void fromDebian(String name) {
    ExternalCommand.run(List.of("apt-get", "update", "-q"));
    ExternalCommand.run(List.of("apt-get", "install", "-qy", "--no-install-recommends", name));
  }

  private static void fromCondaForge(String action, String... packages) {
    Stream<String> command =
        Stream.of("micromamba", action, "-y", "-p", CONDA_PREFIX.toString(), "-c", "conda-forge");
    ExternalCommand.run(Stream.concat(command, Stream.of(packages)).toList());
  }

  private static IllegalStateException missing() {
    String line =
        installLine("postgresql@17", "postgresql-server postgresql-contrib", "postgresql");
    return new IllegalStateException(
        "PostgreSQL's programs were not found. Set %s to their folder, or install them:%n  %s"
            .formatted(SETTING, line));
  }

  private static String installLine(String homebrew, String fedora, String debian) {
    if (ON_MAC) {
      return "brew install " + homebrew;
    }
    return ExternalCommand.onPath("dnf").isPresent()
        ? "sudo dnf install " + fedora
        : "sudo apt-get install " + debian;
  }
}
