package espelho.cli;

import espelho.model.EspelhoException;
import espelho.ops.ToolProgressListener;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Prints a tool's progress at intervals, and stops the tool when the user asks. */
final class ToolProgressPrinter implements ToolProgressListener {
  private static final Duration PANEL_INTERVAL = Duration.ofMillis(200);
  private static final Duration LINE_INTERVAL = Duration.ofSeconds(5);

  private final CommandContext context;
  private long shownAt = System.nanoTime();

  ToolProgressPrinter(CommandContext context) {
    this.context = context;
  }

  @Override
  public synchronized void report(String activity) {
    if (context.stop().requested().isDone()) {
      throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "Stopped before the end.");
    }
    boolean terminal = context.console().isTerminal();
    if (System.nanoTime() - shownAt < (terminal ? PANEL_INTERVAL : LINE_INTERVAL).toNanos()) {
      return;
    }
    shownAt = System.nanoTime();
    if (terminal) {
      context.console().showPanel(List.of(activity));
    } else {
      context.console().warn(Instant.now().truncatedTo(ChronoUnit.SECONDS) + " " + activity);
    }
  }
}
