package espelho.job;

import espelho.commit.store.CommitPosition;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.ReplicaState;
import espelho.flink.compat.EmbeddedFlink;
import espelho.flink.compat.JobFailures;
import espelho.flink.host.RunningJob;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.report.CommandOutcome;
import espelho.report.MessageReporter;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Follows a running job by polling its marker, and cancels it on request or when caught up. */
public final class JobMonitor {
  /** Receives the replica's state as the job writes it to the marker. */
  public interface Listener {
    void update(ReplicaState replica);

    /** Called once, after the job has ended. */
    void finish(ReplicaState replica);
  }

  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

  /** Used while nothing changes, since each poll reads the marker and the job's graph. */
  private static final Duration IDLE_POLL_INTERVAL = Duration.ofSeconds(1);

  private final StartCommandContext context;
  private final CheckedPipeline checked;
  private final RunningJob job;
  private final JobCompanion companion;
  private final @Nullable LogPositions goal;
  private final @Nullable CommitPosition outdated;
  private final MarkerStore markers;

  private long reportedRestartMillis;
  private boolean caughtUp;

  /**
   * @param goal the positions at which the job has caught up. If null, it runs until stopped
   * @param outdated a commit that does not count as having caught up, whatever its positions
   */
  JobMonitor(
      StartCommandContext context,
      CheckedPipeline checked,
      RunningJob job,
      JobCompanion companion,
      @Nullable LogPositions goal,
      @Nullable CommitPosition outdated) {
    this.context = context;
    this.checked = checked;
    this.job = job;
    this.companion = companion;
    this.goal = goal;
    this.outdated = outdated;
    markers = checked.stateDirectory().markers();
  }

  CommandOutcome awaitEnd() throws Exception {
    CompletableFuture<?> ended = job.client().getJobExecutionResult();
    CompletableFuture<Object> interrupted =
        CompletableFuture.anyOf(ended.exceptionally(failure -> null), context.stop().get());
    Optional<ReplicaState> before = Optional.empty();
    while (!ended.isDone()) {
      Optional<ReplicaState> replica = replica();
      replica.ifPresent(context.progress()::update);
      companion.report(job.client(), context.reporter());
      if (hasCaughtUp(replica)) {
        caughtUp = true;
        return stop(ended, "Caught up.");
      }
      if (context.isStopRequested()) {
        return stop(ended, "Stopped.");
      }
      Optional<EmbeddedFlink.Restart> restart =
          job.lastRestart().filter(last -> last.atMillis() > reportedRestartMillis);
      if (restart.isPresent() && JobFailures.isCrash(restart.get().cause())) {
        context.reporter().error(FailureMessages.explain(restart.get().cause()));
        return CommandOutcome.FAILED;
      }
      if (restart.isPresent()) {
        reportedRestartMillis = restart.get().atMillis();
        String cause = FailureMessages.inOneLine(restart.get().cause());
        context.reporter().warn("Restarting from the last checkpoint: " + cause);
      }
      boolean idle = goal == null && replica.isPresent() && replica.equals(before);
      // An object store charges for each request.
      Duration pause =
          idle || !checked.stateDirectory().isLocal() ? IDLE_POLL_INTERVAL : POLL_INTERVAL;
      before = replica;
      interrupted.copy().completeOnTimeout(null, pause.toMillis(), TimeUnit.MILLISECONDS).join();
    }
    return reportEnd(ended, "The job was stopped.");
  }

  /** Cancelling keeps the last checkpoint, which is all that the next run needs. */
  private CommandOutcome stop(CompletableFuture<?> ended, String message) throws Exception {
    // Cancelling fails only if the job has already ended, and then that ending is reported.
    job.client().cancel().exceptionally(failure -> null).get();
    return reportEnd(ended, message);
  }

  private CommandOutcome reportEnd(CompletableFuture<?> ended, String message) {
    Throwable failure = ended.handle((result, thrown) -> thrown).join();
    Optional<ReplicaState> replica = replica();
    replica.ifPresent(context.progress()::finish);
    if (reportFailure(failure, context.reporter())) {
      return CommandOutcome.FAILED;
    }
    if (goal != null && !caughtUp && !hasCaughtUp(replica)) {
      context
          .reporter()
          .error("The job was stopped before it had caught up. Run it again to resume.");
      return CommandOutcome.FAILED;
    }
    context.reporter().info(message + " Run it again to resume.");
    return CommandOutcome.DONE;
  }

  /** Given what a job ended with, returns whether it failed, and then says why. */
  public static boolean reportFailure(@Nullable Throwable ending, MessageReporter reporter) {
    if (ending == null || JobFailures.isCancellation(ending)) {
      return false;
    }
    reporter.error(FailureMessages.explain(ending));
    return true;
  }

  private boolean hasCaughtUp(Optional<ReplicaState> replica) {
    return goal != null
        && replica.isPresent()
        && replica.get().hasReached(goal)
        && !replica.get().progress().applied().equals(outdated);
  }

  /** Empty until this job has passed the committer's checks, and so owns the marker. */
  private Optional<ReplicaState> replica() {
    try {
      return markers
          .read()
          .filter(marker -> marker.owner().equals(checked.submission().owner()))
          .flatMap(marker -> marker.replicaOf(checked.pipeline().suffix()));
    } catch (EspelhoException unreadable) {
      // The committer gets the same error, and reports it.
      return Optional.empty();
    }
  }
}
