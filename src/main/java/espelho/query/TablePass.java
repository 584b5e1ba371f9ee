package espelho.query;

import espelho.connector.postgres.session.PostgresSession;
import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource;
import espelho.query.source.Watermark;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLog;
import espelho.query.store.RunLogEntry;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** One table's part in a pass: its runs, in order, and what each does to the table's watermark. */
sealed interface TablePass permits SingleRunPass, WindowedPass {
  QueryTable table();

  /** What it would do, as lines for a dry run. */
  List<String> describePlan();

  /** Called before the first run, even if there is none. Returns whether the table may proceed. */
  boolean begin(QuerySource source, PassListener listener);

  boolean hasNext();

  /** Starts the next run. Several may be started before the first one has ended. */
  RunLogEntry next(RunLog log, Instant now) throws SQLException;

  RunInterval resolveInterval(RunLogEntry run, QuerySource source) throws SQLException;

  /** Whether a failure has cancelled the table's later runs. */
  boolean isHalted();

  /** Saves the watermark if appropriate, in the transaction that publishes the run's rows. */
  void saveWatermark(PostgresSession session, RunLogEntry run, Optional<Watermark> reached)
      throws SQLException;

  /** Counts a run as published or failed, and returns its name for the progress line. */
  String countEnded(RunLogEntry run, Optional<RunCounts> published);

  /** Called after the table's last run. */
  void finish(RunLog log, PassListener listener) throws SQLException;
}
