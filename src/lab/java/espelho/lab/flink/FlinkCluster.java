package espelho.lab.flink;

import espelho.cli.CommandContext;
import espelho.cli.Console;
import espelho.cli.Main;
import espelho.cli.StopSignal;
import espelho.flink.compat.Launch;
import espelho.flink.host.FlinkHost;
import espelho.lab.CommandResult;
import espelho.lab.ExternalCommand;
import espelho.lab.PortAllocator;
import espelho.lab.ProjectPaths;
import espelho.lab.TempWorkspace;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** A real Flink cluster that runs the built jar: Flink's distribution, as processes on loopback. */
public final class FlinkCluster implements AutoCloseable {
  public static final String HOST = "127.0.0.1";

  private final Path flinkHome = ProjectPaths.flinkHome();
  private final Path jar = ProjectPaths.jar();
  private final TempWorkspace workspace = new TempWorkspace("espelho-flink-");
  private final List<FlinkProcess> processes = new ArrayList<>();
  private final FlinkRestClient rest = FlinkRestClient.at(PortAllocator.free());
  private final Map<String, String> environment = new TreeMap<>();
  private @Nullable EmbeddedZooKeeper zooKeeper;

  private FlinkCluster() {}

  /** A session cluster, ready for jobs. */
  public static FlinkCluster session(ClusterOptions options) {
    FlinkCluster cluster = start(options, "jobmanager.sh", List.of());
    try {
      cluster.awaitTaskManagers();
    } catch (RuntimeException e) {
      cluster.close();
      throw e;
    }
    return cluster;
  }

  /**
   * An application-mode cluster. Returns without waiting, since the job may refuse to start.
   *
   * @param arguments any of {@code standalone-job.sh}'s options, then Espelho's arguments
   */
  public static FlinkCluster application(ClusterOptions options, String... arguments) {
    List<String> commandLine =
        new ArrayList<>(List.of("--jars", "local://" + ProjectPaths.jar().toUri().getRawPath()));
    // This option also ends the --jars list, which would otherwise swallow the arguments.
    commandLine.addAll(List.of("--job-classname", Main.class.getName()));
    commandLine.addAll(List.of(arguments));
    return start(options, "standalone-job.sh", commandLine);
  }

  public FlinkProcess jobManager() {
    return processes.get(0);
  }

  public List<FlinkProcess> taskManagers() {
    return List.copyOf(processes.subList(1, processes.size()));
  }

  public FlinkRestClient rest() {
    return rest;
  }

  /** The cluster's directory, with {@code conf} and {@code log}. It is deleted on close. */
  public Path folder() {
    return workspace.folder();
  }

  /** The environment variables that point Flink's scripts, and this project's, at this cluster. */
  public Map<String, String> environment() {
    return Map.copyOf(environment);
  }

  /** Waits until the JobManager responds and every TaskManager has registered. */
  public void awaitTaskManagers() {
    FlinkRestClient.polling()
        .until(
            () -> {
              for (FlinkProcess process : processes) {
                if (!process.isAlive()) {
                  throw new IllegalStateException("A Flink process has ended:\n" + process.log());
                }
              }
              return rest.get("/overview").path("taskmanagers").asInt() >= taskManagers().size();
            });
  }

  /** Flink's command line, as in {@code flink("stop", job)}. */
  public CommandResult flink(String... arguments) {
    return CommandResult.of(workspace.start(command("flink", List.of(arguments))));
  }

  /** {@code flink run OPTIONS espelho.jar ARGUMENTS}. */
  public CommandResult run(List<String> options, String... arguments) {
    List<String> commandLine = new ArrayList<>(List.of("run"));
    commandLine.addAll(options);
    commandLine.add(jar.toString());
    commandLine.addAll(List.of(arguments));
    return flink(commandLine.toArray(String[]::new));
  }

  /**
   * As {@code flink run --detached}, but seconds quicker, because this JVM is the client.
   *
   * @param settings as given with {@code -D}
   */
  public CommandResult submit(Map<String, String> settings, String... arguments) {
    Configuration client = GlobalConfiguration.loadConfiguration(folder() + "/conf");
    client.setString("execution.target", "remote");
    client.setString("pipeline.jars", jar.toUri().toString());
    settings.forEach(client::setString);
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    PrintStream printer = new PrintStream(output, true, StandardCharsets.UTF_8);
    List<String> before = rest.jobs();
    int status =
        Main.execute(
            new CommandContext(
                new FlinkHost(new StreamExecutionEnvironment(client), Launch.LIBRARY),
                new Console(printer, printer, false),
                new StopSignal()),
            arguments);
    rest.jobs().stream()
        .filter(job -> !before.contains(job))
        .forEach(job -> printer.println("Job has been submitted with JobID " + job));
    return new CommandResult(status, output.toString(StandardCharsets.UTF_8));
  }

  @Override
  public void close() {
    if (zooKeeper != null) {
      zooKeeper.close();
    }
    workspace.close();
  }

  private static FlinkCluster start(ClusterOptions options, String script, List<String> arguments) {
    FlinkCluster cluster = new FlinkCluster();
    try {
      cluster.configure(options);
      cluster.launch("jobmanager", script, arguments);
      for (int i = 1; i <= options.taskManagers(); i++) {
        cluster.launch("taskmanager-" + i, "taskmanager.sh", List.of());
      }
      return cluster;
    } catch (IOException | InterruptedException | RuntimeException e) {
      cluster.close();
      throw new IllegalStateException("Flink did not start.", e);
    }
  }

  private void configure(ClusterOptions given) throws IOException, InterruptedException {
    ClusterOptions options = given;
    if (given.highAvailability()) {
      zooKeeper = new EmbeddedZooKeeper(Files.createDirectory(folder().resolve("zookeeper")));
      options =
          given
              .with("high-availability.type", "zookeeper")
              .with("high-availability.zookeeper.quorum", zooKeeper.address())
              .with("high-availability.zookeeper.client.session-timeout", "5 s")
              .with("high-availability.storageDir", folder().resolve("ha").toUri().toString());
    }
    Path conf = FlinkConfWriter.write(folder(), rest.address().getPort(), options);
    environment.put("FLINK_HOME", flinkHome.toString());
    environment.put("FLINK_CONF_DIR", conf.toString());
    environment.put("FLINK_PLUGINS_DIR", flinkHome.resolve("plugins").toString());
    environment.put("FLINK_LOG_DIR", folder().resolve("log").toString());
    environment.put("JAVA_HOME", quickJavaHome().toString());
    environment.putAll(options.environment());
  }

  /**
   * A JAVA_HOME whose {@code bin/java} disables the optimizing compiler. Flink's scripts start
   * several short-lived JVMs to read the configuration, and pass them no options.
   */
  private Path quickJavaHome() throws IOException {
    Path home = folder().resolve("java");
    Path java = Files.createDirectories(home.resolve("bin")).resolve("java");
    String real = ExternalCommand.jdkProgram("java");
    Files.writeString(
        java,
        "#!/bin/sh\nexec '%s' -XX:TieredStopAtLevel=1 \"$@\"\n"
            .formatted(real.replace("'", "'\\''")));
    Files.setPosixFilePermissions(java, PosixFilePermissions.fromString("rwx------"));
    return home;
  }

  private void launch(String name, String script, List<String> arguments) {
    int metricsPort = PortAllocator.free();
    List<String> commandLine =
        new ArrayList<>(
            List.of("start-foreground", "-D", "metrics.reporter.prom.port=" + metricsPort));
    commandLine.addAll(arguments);
    Path log = folder().resolve("log/" + name + ".out");
    processes.add(new FlinkProcess(workspace, command(script, commandLine), log, metricsPort));
  }

  private ProcessBuilder command(String script, List<String> arguments) {
    ProcessBuilder command = new ProcessBuilder(flinkHome.resolve("bin/" + script).toString());
    command.command().addAll(arguments);
    command.environment().putAll(environment);
    return command.directory(folder().toFile());
  }
}
