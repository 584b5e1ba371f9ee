package espelho.query;

import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLogEntry;
import espelho.query.store.WatermarkStore;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.List;

/** One table's part in a pass: its runs, in order, and what each does to the table's watermark. */
abstract sealed class TablePass permits SingleRunTablePass, TimeWindowTablePass {
  final QueryTable table;
  final WatermarkStore watermarks;

  /** When the pass began, in the source's time zone. */
  final ZonedDateTime now;

  TablePass(QueryTable table, WatermarkStore watermarks, ZonedDateTime now) {
    this.table = table;
    this.watermarks = watermarks;
    this.now = now;
  }

  /** What it would do, as lines for a dry run. */
  abstract List<String> describePlan();

  /** Called before the first run, even if there is none. Returns whether the table may proceed. */
  boolean begin(QuerySource source, QueryPassListener listener) {
    return true;
  }

  abstract boolean hasNext();

  /** Starts the next run. Several may be started before the first one has ended. */
  abstract RunLogEntry next(QueryRunLog log, Instant startedAt) throws SQLException;

  abstract RunInterval resolveInterval(RunLogEntry run, QuerySource source) throws SQLException;

  /** Whether a failure has cancelled the table's later runs. */
  boolean isHalted() {
    return false;
  }

  /** Whether the next run to be published may save its watermark. */
  boolean savesWatermark() {
    return true;
  }

  /** Counts a run as published, and returns its name for the progress line. */
  abstract String countPublished(RunLogEntry run, RunCounts counts);

  /** The same for a run that has failed. */
  abstract String countFailed(RunLogEntry run, String why);

  /** Called after the table's last run. */
  void finish(QueryRunLog log, QueryPassListener listener) throws SQLException {}
}
