package espelho.ops.cutover;

import espelho.model.CheckFindings;
import espelho.model.LogPositions;
import espelho.ops.ToolProgressListener;
import espelho.report.MessageReporter;
import java.util.Optional;

/** Tells a cutover whether the target has caught up with one type of source. */
public interface CatchUpCheck {
  /** Reports what would make catching up unsafe. */
  void check(CheckFindings findings);

  /** Waits for a job that is running. Returns false if the pipeline must be run to catch up. */
  boolean awaitRunningJob(ToolProgressListener listener, MessageReporter reporter);

  /** Why {@link #isWrittenAfter} cannot detect a write to this source, if it cannot. */
  Optional<String> whyWritesAreUndetectable();

  /** Whether a mapped source table is known to have been written after these positions. */
  boolean isWrittenAfter(LogPositions applied);
}
