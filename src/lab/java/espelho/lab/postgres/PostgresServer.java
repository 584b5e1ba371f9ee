package espelho.lab.postgres;

import espelho.lab.ExternalCommand;
import espelho.lab.InstallLock;
import espelho.lab.PortAllocator;
import espelho.lab.TestCertificates;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A real PostgreSQL server on loopback, in a temporary folder. Every login needs a password. */
public final class PostgresServer implements AutoCloseable {
  public static final String HOST = "127.0.0.1";
  public static final String SUPERUSER = "postgres";

  /** PostgreSQL refuses to run as root. */
  private static final String ACCOUNT_UNDER_ROOT = "nobody";

  /** The cleanup script. It stops the server when its input closes, however the JVM ends. */
  private static final String CLEANUP_SCRIPT =
      "trap '' INT TERM HUP; folder=$1; shift; read -r _; \"$@\"; rm -rf \"$folder\"";

  private static @Nullable PostgresServer shared;

  private final Path binaries = PostgresBinaries.folder();
  private final String superuserPassword;
  private final AtomicInteger databases = new AtomicInteger();
  private final Path folder;
  private final int port;
  private final Process cleanup;

  /**
   * How a server is set up.
   *
   * @param settings further lines of {@code postgresql.conf}
   */
  public record Options(boolean tls, boolean fsync, List<String> settings) {
    public static final Options DEFAULT = new Options(false, false, List.of());

    public Options withTls() {
      return new Options(true, fsync, settings);
    }

    public Options withFsync() {
      return new Options(tls, true, settings);
    }

    public Options with(String setting) {
      return new Options(tls, fsync, Stream.concat(settings.stream(), Stream.of(setting)).toList());
    }
  }

  private PostgresServer(String superuserPassword) throws IOException {
    this.superuserPassword = superuserPassword;
    folder = Files.createTempDirectory("espelho-postgres-");
    port = PortAllocator.free();
    List<String> commandLine =
        new ArrayList<>(List.of("sh", "-c", CLEANUP_SCRIPT, "sh", folder.toString()));
    commandLine.addAll(command("pg_ctl", "stop", "-m", "immediate"));
    cleanup =
        new ProcessBuilder(commandLine)
            .directory(new File("/"))
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
  }

  public static PostgresServer start() {
    return start(Options.DEFAULT);
  }

  public static PostgresServer start(Options options) {
    try {
      PostgresServer server = new PostgresServer(UUID.randomUUID().toString());
      server.initialize(options);
      server.launch();
      return server;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** One server for the whole JVM. Do not close it, crash it or change its settings. */
  public static synchronized PostgresServer shared() {
    if (shared == null) {
      // Autovacuum would visit each of the hundreds of databases that tests leave, every minute.
      shared = start(Options.DEFAULT.with("autovacuum = off"));
    }
    return shared;
  }

  /** This server, once it can run {@code create extension postgis}. Installs PostGIS if needed. */
  public PostgresServer withPostgis() {
    return InstallLock.withLock(
        () -> {
          try (Connection connection = connectAsSuperuser("postgres")) {
            int version = connection.getMetaData().getDatabaseMajorVersion();
            if (!offersPostgis(connection)) {
              PostgresBinaries.installPostgis(program("postgres"), version);
            }
            if (!offersPostgis(connection)) {
              throw PostgresBinaries.missingPostgis(version);
            }
            return this;
          } catch (SQLException e) {
            throw new IllegalStateException(e.getMessage(), e);
          }
        });
  }

  private static boolean offersPostgis(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet found =
            statement.executeQuery("select from pg_available_extensions where name = 'postgis'")) {
      return found.next();
    }
  }

  /** Another server, started from a base backup of this one. */
  public PostgresServer restoredBackup() {
    return copy(List.of());
  }

  /** Another server, which streams from this one. */
  public PostgresServer standby() {
    return copy(List.of("--write-recovery-conf"));
  }

  public int port() {
    return port;
  }

  public Path dataDirectory() {
    return folder.resolve("data");
  }

  public Path logFile() {
    return folder.resolve("server.log");
  }

  /** With TLS, the certificate to trust. It names {@code localhost}, and not {@link #HOST}. */
  public Path certificate() {
    return folder.resolve("server.crt");
  }

  /**
   * Creates a database, and a role with only the five table privileges on whatever is created in
   * it.
   *
   * @param ddl run as the superuser; {@code $ROLE} stands for the role
   */
  public TestDatabase createDatabase(String ddl) {
    return createDatabase("replica_" + databases.incrementAndGet(), ddl);
  }

  /** As {@link #createDatabase(String)}, with one name for both the database and the role. */
  public TestDatabase createDatabase(String name, String ddl) {
    return TestDatabase.create(this, name, ddl);
  }

  public Connection connectAsSuperuser(String database) throws SQLException {
    return DriverManager.getConnection(jdbcUrl(database), SUPERUSER, superuserPassword);
  }

  /** Stops at once, with no checkpoint: the next start recovers from the write-ahead log. */
  public void crash() {
    ExternalCommand.run(command("pg_ctl", "stop", "-m", "immediate"));
  }

  public void stop() {
    ExternalCommand.run(command("pg_ctl", "stop", "-m", "fast"));
  }

  /** Starts again on the same port, stopping first if it runs. */
  public void restart() {
    if (Files.exists(dataDirectory().resolve("postmaster.pid"))) {
      stop();
    }
    launch();
  }

  /** One of PostgreSQL's programs, such as {@code psql}. */
  public Path program(String name) {
    try {
      // A folder on the PATH may hold links to only some of them.
      return binaries.resolve("initdb").toRealPath().resolveSibling(name);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The path of psql, which some installations keep apart from the server's programs. */
  public Path psql() {
    return ExternalCommand.onPath("psql").isPresent() ? Path.of("psql") : program("psql");
  }

  @Override
  public void close() {
    try {
      cleanup.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    cleanup.onExit().join();
  }

  String jdbcUrl(String database) {
    return "jdbc:postgresql://" + HOST + ":" + port + "/" + database;
  }

  /** The option that connects one of PostgreSQL's clients as the superuser. */
  String clientOption(String database) {
    return "--dbname=postgresql://%s:%s@%s:%d/%s"
        .formatted(SUPERUSER, superuserPassword, HOST, port, database);
  }

  private PostgresServer copy(List<String> options) {
    try {
      PostgresServer copy = new PostgresServer(superuserPassword);
      if (PostgresBinaries.AS_ROOT) {
        copy.chownFolder();
      }
      List<String> backup =
          copy.command("pg_basebackup", "--checkpoint=fast", "--no-sync", clientOption("postgres"));
      backup.addAll(options);
      ExternalCommand.run(backup);
      copy.configure(List.of("port = " + copy.port));
      copy.launch();
      return copy;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void initialize(Options options) throws IOException {
    Path password =
        Files.writeString(folder.resolve("password"), ScramSecret.of(superuserPassword));
    List<String> lines = new ArrayList<>();
    lines.add("listen_addresses = '" + HOST + "'");
    lines.add("port = " + port);
    lines.add("unix_socket_directories = ''");
    lines.add("timezone = 'UTC'");
    lines.add("fsync = " + options.fsync());
    if (options.tls()) {
      Path key = folder.resolve("server.key");
      lines.add("ssl = on");
      lines.add("ssl_cert_file = '" + TestCertificates.selfSigned(folder) + "'");
      lines.add("ssl_key_file = '" + key + "'");
      Files.setPosixFilePermissions(key, PosixFilePermissions.fromString("rw-------"));
    }
    lines.addAll(options.settings());
    if (PostgresBinaries.AS_ROOT) {
      chownFolder();
    }
    ExternalCommand.run(
        command(
            "initdb",
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
            "--lc-ctype=" + (PostgresBinaries.ON_MAC ? "en_US.UTF-8" : "C.UTF-8"),
            "--auth=scram-sha-256",
            "--username=" + SUPERUSER,
            "--pwfile=" + password));
    configure(lines);
  }

  private void configure(List<String> lines) throws IOException {
    Files.write(dataDirectory().resolve("postgresql.conf"), lines, StandardOpenOption.APPEND);
  }

  private void chownFolder() throws IOException {
    UserPrincipal account =
        folder
            .getFileSystem()
            .getUserPrincipalLookupService()
            .lookupPrincipalByName(ACCOUNT_UNDER_ROOT);
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.toList()) {
        Files.setOwner(file, account);
      }
    }
  }

  private void launch() {
    try {
      ExternalCommand.run(command("pg_ctl", "start", "--wait", "--log=" + logFile()));
    } catch (IllegalStateException e) {
      throw new IllegalStateException("PostgreSQL did not start:\n" + log(), e);
    }
  }

  private String log() {
    try {
      return Files.readString(logFile());
    } catch (IOException e) {
      return "It wrote no log.";
    }
  }

  private List<String> command(String program, String... arguments) {
    List<String> commandLine = new ArrayList<>();
    if (PostgresBinaries.AS_ROOT) {
      String runuser =
          ExternalCommand.onPath("runuser").map(Path::toString).orElse("/usr/sbin/runuser");
      commandLine.addAll(List.of(runuser, "-u", ACCOUNT_UNDER_ROOT, "--"));
    }
    commandLine.addAll(List.of(program(program).toString(), "--pgdata=" + dataDirectory()));
    commandLine.addAll(List.of(arguments));
    return commandLine;
  }
}
