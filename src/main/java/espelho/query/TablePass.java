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

/** One table's part in a pass: its runs, in order, and what each does to the table's state. */
sealed interface TablePass permits SingleRunPass, WindowedPass {
  QueryTable table();

  /** What it would do, for a dry run. */
  List<String> outline();

  /** Before its first run, and also if it has none. Returns whether it may go on. */
  boolean begin(QuerySource source, PassListener reporter);

  boolean hasNext();

  /** Several runs may be taken before the first one has ended. */
  RunLogEntry next(RunLog log, Instant now) throws SQLException;

  RunInterval fix(RunLogEntry run, QuerySource source) throws SQLException;

  /** Whether a failure has made the runs that were taken after it void. */
  boolean isHalted();

  /** Within the transaction that publishes the run's rows. */
  void advance(PostgresSession session, RunLogEntry run, Optional<Watermark> reached)
      throws SQLException;

  /** Returns what to call the run in a report. */
  String ended(RunLogEntry run, Optional<RunCounts> published);

  /** After the last run that there will be. */
  void finish(RunLog log, PassListener reporter) throws SQLException;
}
