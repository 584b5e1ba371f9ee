package espelho.lab.bench;

import espelho.lab.ProjectPaths;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.lab.pipeline.PipelineYaml;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Espelho or the peer, in its own JVM. Both get their flags from {@code scripts/common.sh}. */
record JobProcess(Process process, Path log) implements AutoCloseable {
  static JobProcess espelho(PipelineYaml pipeline, Path folder) throws IOException {
    return start(EspelhoLauncher.command("run", pipeline.write()), folder);
  }

  static JobProcess peer(StockJob.Setup setup, Path folder) throws IOException {
    List<String> command = new ArrayList<>(List.of("bash", "-c", "source \"$0\"; exec_lab \"$@\""));
    command.add(ProjectPaths.ROOT.resolve("scripts/common.sh").toString());
    command.addAll(List.of(StockJob.class.getName(), setup.save(folder).toString()));
    return start(new ProcessBuilder(command), folder);
  }

  private static JobProcess start(ProcessBuilder command, Path folder) throws IOException {
    Path log = folder.resolve("job.log");
    return new JobProcess(
        command.redirectErrorStream(true).redirectOutput(log.toFile()).start(), log);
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
