package espelho.refresh;

import espelho.model.CheckFindings;
import espelho.query.store.RunCounts;
import java.util.List;

/**
 * How one attempt to refresh a table ended.
 *
 * @param counts the rows of the runs that were published
 * @param failure empty if it succeeded
 * @param warnings those of its runs
 * @param checkWarnings those of its checks, which recur until their cause is gone
 */
record RefreshResult(
    Outcome outcome,
    RunCounts counts,
    String failure,
    List<String> warnings,
    List<CheckFindings.Finding> checkWarnings) {
  enum Outcome {
    REFRESHED,
    FAILED,
    /** Another writer, such as a cutover's last refresh, holds the table's lock. */
    LOCKED_OUT,
    SEALED
  }
}
