package espelho.lab.sqlserver.sql;

/** One parsed statement of a batch. */
interface ParsedStatement {
  void run(StatementContext context, ResultSink results);
}
