package espelho.query;

import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLog;
import espelho.query.store.RunScope;
import java.util.List;
import java.util.Optional;

/**
 * The rows that a run is to read.
 *
 * @param ceiling the highest mark among them, where the run may move the mark
 * @param straddled the saved mark, if some of them may lie below it
 * @param warnings what was noticed while it was fixed
 */
record RunInterval(
    SqlCondition where,
    RunScope scope,
    RunLog.Bounds bounds,
    Optional<Watermark> ceiling,
    Optional<Watermark> straddled,
    List<String> warnings) {

  /** With rows in quarantine the target picks the mark, and cannot tell whether text went back. */
  boolean vouchesFor(Watermark reached, RunCounts counts) {
    return counts.quarantined() == 0
        || straddled.map(mark -> mark.isSurelyBefore(reached)).orElse(true);
  }
}
