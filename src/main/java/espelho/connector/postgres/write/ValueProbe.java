package espelho.connector.postgres.write;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.ColumnType;
import java.sql.SQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * Tests whether one column's values caused an error, by converting them in a query that touches no
 * live table. A trigger, constraint or damaged page cannot fail there. Needs a transaction.
 */
record ValueProbe(PostgresSession session, SQLException error) {
  /** SQL that tests a value against a type's size and domain, where a cast would truncate it. */
  static String assignment(String value, ColumnType type) {
    return "(select r.v from pg_catalog.json_to_record(pg_catalog.json_build_object('v', %s::pg_catalog.text)) r (v %s))"
        .formatted(value, type.declared());
  }

  /** Whether a query that converts the values fails as the write did. */
  boolean reproduces(String query, Object... parameters) throws SQLException {
    // A query that fails without converting anything, as for a dropped type, proves nothing.
    return fails(query, parameters) && !fails(query + " limit 0", parameters);
  }

  boolean reproduces(BatchStatements.BoundStatement query, Batch batch) throws SQLException {
    return reproduces(query.sql(), query.parameters(batch));
  }

  private boolean fails(String query, Object[] parameters) throws SQLException {
    return session.savepoint(
        () -> {
          session.execute(query, parameters);
          return false;
        },
        PostgresErrors::mayBeDataError,
        this::isSameFault);
  }

  /**
   * An input function has no context. An error with one comes from code that it ran, such as a
   * domain's check.
   */
  private boolean isSameFault(SQLException again) {
    return PostgresErrors.state(again).equals(PostgresErrors.state(error))
        && (PostgresErrors.isDataError(again)
            || PostgresErrors.field(again, ServerErrorMessage::getWhere).isEmpty());
  }
}
