package espelho.cli;

import espelho.commit.store.MarkerStore;
import espelho.commit.store.ReplicaState;
import espelho.flink.compat.EmbeddedFlink;
import espelho.flink.compat.JobFailures;
import espelho.flink.host.RunningJob;
import espelho.job.CheckedPipeline;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Follows a running job through its marker, and ends it when asked to or when it has caught up. */
final class JobMonitor {

  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

  /** Each look reads the marker and asks Flink for the job's graph, even when nothing is new. */
  private static final Duration IDLE_POLL_INTERVAL = Duration.ofSeconds(1);

  private final CommandContext context;
  private final CheckedPipeline checked;
  private final RunningJob job;
  private final @Nullable LogPositions goal;
  private final MarkerStore markers;
  private final ProgressView view;
  private long reportedRestartMillis;
  private boolean caughtUp;

  /** Without a goal, the job runs until it is stopped. */
  JobMonitor(
      CommandContext context,
      CheckedPipeline checked,
      RunningJob job,
      @Nullable LogPositions goal) {
    this.context = context;
    this.checked = checked;
    this.job = job;
    this.goal = goal;
    markers = checked.stateDirectory().markers();
    view = new ProgressView(context.console(), Clock.systemUTC());
  }

  int untilTheEnd() throws Exception {
    CompletableFuture<?> ended = job.client().getJobExecutionResult();
    CompletableFuture<Object> interrupted =
        CompletableFuture.anyOf(ended.exceptionally(failure -> null), context.stop().requested());
    Optional<ReplicaState> before = Optional.empty();
    while (!ended.isDone()) {
      Optional<ReplicaState> replica = replica();
      replica.ifPresent(view::update);
      if (hasCaughtUp(replica)) {
        caughtUp = true;
        return stop(ended, "Caught up.");
      }
      if (context.stop().requested().isDone()) {
        return stop(ended, "Stopped.");
      }
      Optional<EmbeddedFlink.Restart> restart =
          job.lastRestart().filter(last -> last.atMillis() > reportedRestartMillis);
      if (restart.isPresent() && JobFailures.isCrash(restart.get().cause())) {
        context.console().complain(FailureMessages.explain(restart.get().cause()));
        return ExitStatus.FAILED;
      }
      restart.ifPresent(this::report);
      boolean idle = goal == null && replica.isPresent() && replica.equals(before);
      Duration pause = idle ? IDLE_POLL_INTERVAL : POLL_INTERVAL;
      before = replica;
      interrupted.copy().completeOnTimeout(null, pause.toMillis(), TimeUnit.MILLISECONDS).join();
    }
    return conclude(ended, "The job was stopped.");
  }

  /** Cancelling keeps the last checkpoint, which is all that the next run needs. */
  private int stop(CompletableFuture<?> ended, String why) throws Exception {
    // It fails only if the job has ended by itself, and then that ending is the one to report.
    job.client().cancel().exceptionally(failure -> null).get();
    return conclude(ended, why);
  }

  private int conclude(CompletableFuture<?> ended, String why) {
    Throwable failure = ended.handle((result, thrown) -> thrown).join();
    Optional<ReplicaState> replica = replica();
    replica.ifPresent(view::finish);
    if (failure != null && !JobFailures.isCancellation(failure)) {
      context.console().complain(FailureMessages.explain(failure));
      return ExitStatus.FAILED;
    }
    if (goal != null && !caughtUp && !hasCaughtUp(replica)) {
      context
          .console()
          .complain("The job was stopped before it had caught up. Run it again to resume.");
      return ExitStatus.FAILED;
    }
    context.console().say(why + " Run it again to resume.");
    return ExitStatus.DONE;
  }

  private boolean hasCaughtUp(Optional<ReplicaState> replica) {
    return goal != null && replica.isPresent() && replica.get().hasReached(goal);
  }

  /** Nothing counts until this job has taken over, and so has passed the committer's checks. */
  private Optional<ReplicaState> replica() {
    try {
      return markers
          .read()
          .filter(marker -> marker.owner().equals(checked.submission().owner()))
          .flatMap(marker -> marker.replicaOf(checked.pipeline().suffix()));
    } catch (EspelhoException unreadable) {
      // The committer meets the same trouble, and reports it.
      return Optional.empty();
    }
  }

  private void report(EmbeddedFlink.Restart restart) {
    reportedRestartMillis = restart.atMillis();
    context
        .console()
        .warn("Restarting from the last checkpoint: " + FailureMessages.inOneLine(restart.cause()));
  }
}
