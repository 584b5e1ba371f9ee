package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresSession;

/** One table's two sides, and its report. */
record TableComparison(
    ComparisonTable original,
    ComparedColumns compared,
    PostgresSession session,
    TableReport report) {

  TargetRowReader target() {
    return new TargetRowReader(compared, session);
  }

  /** For one thread. */
  SourceRowDigester digests() {
    return new SourceRowDigester(compared, session);
  }
}
