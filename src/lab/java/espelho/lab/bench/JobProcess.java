package espelho.lab.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.lab.ProjectPaths;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.lab.pipeline.PipelineYaml;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/** Espelho or the peer, in its own JVM. Both get their flags from {@code scripts/java.sh}. */
record JobProcess(Process process, Path log) implements AutoCloseable {
  private static final String GC_LOG = "gc.log";
  private static final Duration START_TIMEOUT = Duration.ofMinutes(2);
  private static final Pattern READING_SINCE =
      Pattern.compile(WarmEspelho.READING_SINCE + "(\\S+Z)");
  private static final Pattern HEAP_AFTER_COLLECTION = Pattern.compile("M->(\\d+)M");

  static JobProcess espelho(PipelineYaml pipeline, Path folder, List<String> flags)
      throws IOException {
    return start(EspelhoLauncher.command("run", pipeline.write()), folder, flags);
  }

  /** A {@link WarmEspelho}, which waits for {@link #run}. */
  static JobProcess warmEspelho(Path folder, List<String> flags) throws IOException {
    return start(lab(WarmEspelho.class.getName()), folder, flags);
  }

  static JobProcess peer(StockJob.Setup setup, Path folder) throws IOException {
    return start(
        lab(StockJob.class.getName(), setup.save(folder).toString()),
        folder,
        List.of("-Xmx" + setup.tuning().heapGb() + "g"));
  }

  private static ProcessBuilder lab(String... arguments) {
    List<String> command = new ArrayList<>(List.of("bash", "-c", "source \"$0\"; exec_lab \"$@\""));
    command.add(ProjectPaths.ROOT.resolve("scripts/common.sh").toString());
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command);
  }

  private static JobProcess start(ProcessBuilder command, Path folder, List<String> flags)
      throws IOException {
    command
        .environment()
        .merge(
            "ESPELHO_JAVA_OPTS",
            "-Xlog:gc:file=" + folder.resolve(GC_LOG) + " " + String.join(" ", flags),
            (inherited, own) -> own + " " + inherited);
    Path log = folder.resolve("job.log");
    return new JobProcess(
        command.redirectErrorStream(true).redirectOutput(log.toFile()).start(), log);
  }

  /**
   * Has a {@link WarmEspelho} stop its run, if any, and run this pipeline. Returns when that began
   * to read its source.
   */
  Instant run(PipelineYaml pipeline) throws IOException, InterruptedException {
    int earlier = readingStarts().size();
    process.getOutputStream().write((pipeline.write() + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
    Instant end = Instant.now().plus(START_TIMEOUT);
    while (readingStarts().size() == earlier) {
      requireRunning();
      if (Instant.now().isAfter(end)) {
        throw new IllegalStateException("The run did not begin:\n" + Files.readString(log));
      }
      Thread.sleep(100);
    }
    return Instant.parse(readingStarts().get(earlier));
  }

  private List<String> readingStarts() throws IOException {
    return READING_SINCE
        .matcher(Files.readString(log))
        .results()
        .map(found -> found.group(1))
        .toList();
  }

  /** The most heap that any collection left in use. It includes the old generation's garbage. */
  OptionalInt peakHeapMb() throws IOException {
    return HEAP_AFTER_COLLECTION
        .matcher(Files.readString(log.resolveSibling(GC_LOG)))
        .results()
        .mapToInt(found -> Integer.parseInt(found.group(1)))
        .max();
  }

  void requireRunning() throws IOException {
    if (!process.isAlive()) {
      throw new IllegalStateException("A job has ended:\n" + Files.readString(log));
    }
  }

  @Override
  public void close() throws IOException, InterruptedException {
    process.getOutputStream().close();
    process.waitFor();
  }
}
