package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresSession;

/** The source table, target columns, session and report of one table's comparison. */
record TableComparison(
    ComparisonTable sourceTable,
    ComparedColumns compared,
    PostgresSession session,
    TableReport report) {

  TargetRowReader target() {
    return new TargetRowReader(compared, session);
  }

  /** A new digester, for use by one thread. */
  SourceRowDigester newDigester() {
    return new SourceRowDigester(compared, session);
  }
}
