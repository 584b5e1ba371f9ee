package espelho.job;

import espelho.flink.host.FlinkHost;
import espelho.model.CheckFindings;
import espelho.report.MessageReporter;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * What {@code check} and {@code run} are given by their caller.
 *
 * @param stop gives the future that completes when the user asks to stop. Until it is first called,
 *     such a request ends the process at once
 * @param trustTarget {@code --trust-target}: accept a target that no longer matches what was
 *     written
 * @param findings the pipeline file's warnings, to which the start-up checks add
 */
public record StartCommandContext(
    FlinkHost host,
    MessageReporter reporter,
    JobMonitor.Listener progress,
    Supplier<CompletableFuture<Void>> stop,
    boolean trustTarget,
    CheckFindings findings) {
  public boolean isStopRequested() {
    return stop.get().isDone();
  }
}
