package espelho.query;

import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunCounts;
import espelho.query.store.RunTargetScope;
import java.util.List;
import java.util.Optional;

/**
 * The source rows that one run reads.
 *
 * @param ceiling the highest watermark among them, if the run may advance the watermark
 * @param overlappedWatermark the saved watermark, if some of the rows may lie below it
 * @param warnings what was noticed while determining the interval
 */
record RunInterval(
    SqlCondition where,
    RunTargetScope scope,
    QueryRunLog.Bounds bounds,
    Optional<Watermark> ceiling,
    Optional<Watermark> overlappedWatermark,
    List<String> warnings) {

  /**
   * Whether {@code reached} may be saved. With rows in quarantine the target picks it, and cannot
   * tell whether a text watermark went backwards in the source's order.
   */
  boolean maySave(Watermark reached, RunCounts counts) {
    return counts.quarantined() == 0
        || overlappedWatermark.map(saved -> saved.isSurelyBefore(reached)).orElse(true);
  }
}
