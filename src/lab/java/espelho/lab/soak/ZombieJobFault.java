package espelho.lab.soak;

import espelho.lab.ExternalCommand;
import espelho.lab.pipeline.EspelhoLauncher;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;

/**
 * Tests fencing. Runs the pipeline in an embedded process, suspends it and cuts its connections,
 * and lets the cluster take over again. When the suspended copy resumes, it must stop without
 * writing.
 */
final class ZombieJobFault {
  private ZombieJobFault() {}

  static void inject(SoakEnvironment env) {
    env.awaitRecovery();
    env.stopAndCheckForLeaks(false);
    env.publisher.map(PublisherJob::job).ifPresent(SoakJob::submit);
    Path log = env.workspace.folder().resolve("copy.log");
    ProcessBuilder command = EspelhoLauncher.command("run", env.job.file());
    command.environment().put("ESPELHO_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
    Process copy = env.workspace.start(command.redirectOutput(Redirect.to(log.toFile())));
    Instant started = Instant.now();
    BoundedWaits.until(
        "the copy to commit", () -> !copy.isAlive() || env.job.hasCommittedSince(started));
    if (!copy.isAlive()) {
      throw new IllegalStateException("The embedded copy did not run:\n" + read(log));
    }
    ExternalCommand.signal("STOP", copy);
    env.target.proxy.cut();
    BoundedWaits.until("the frozen copy's sessions to end", () -> !env.target.isLocked());
    env.job.submit();
    env.awaitRecovery();
    ExternalCommand.signal("CONT", copy);
    BoundedWaits.until("the woken copy to stop", () -> !copy.isAlive());
    if (copy.exitValue() != 1 || !read(log).contains("Another copy")) {
      throw new IllegalStateException("The woken copy did not say why it stopped:\n" + read(log));
    }
  }

  private static String read(Path log) {
    try {
      return Files.readString(log);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
