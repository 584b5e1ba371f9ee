package espelho.ops.cutover;

import espelho.model.CheckFindings;
import espelho.model.LogPositions;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.report.MessageReporter;
import java.util.Optional;

/** A query source catches up by one more pass, and has no log that would show later writes. */
public record QueryCatchUpCheck(InspectedPipeline inspected) implements CatchUpCheck {

  @Override
  public void check(CheckFindings findings) {}

  /** A pass that is under way began too early to have everything, so another must follow it. */
  @Override
  public boolean awaitRunningJob(ToolProgressListener listener, MessageReporter reporter) {
    inspected.awaitPass(listener);
    return false;
  }

  @Override
  public Optional<String> whyWritesAreUndetectable() {
    return Optional.of("a query source has no change log");
  }

  @Override
  public boolean isWrittenAfter(LogPositions applied) {
    return false;
  }
}
