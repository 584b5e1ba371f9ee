package espelho.connector.postgres.write;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.RoundedValueException;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.Optional;
import org.postgresql.util.ServerErrorMessage;

/** Builds the error for a rejected row: its source position, the column at fault, and a remedy. */
public final class RejectedRowError {
  private RejectedRowError() {}

  public static EspelhoException explain(
      PostgresSession session, TableWriter writer, Batch row, SQLException error)
      throws SQLException {
    BatchStatements statements = writer.statements(row);
    Optional<String> column = PostgresErrors.field(error, ServerErrorMessage::getColumn);
    boolean ofType =
        PostgresErrors.state(error).startsWith("22")
            || PostgresErrors.field(error, ServerErrorMessage::getDatatype).isPresent();
    if (error instanceof RoundedValueException rounded) {
      column = Optional.of(withType(rounded.column()));
    } else if (column.isEmpty() && ofType) {
      column = findBadColumn(session, statements, row, PostgresErrors.state(error));
    }
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "PostgreSQL rejected the row from %s in table %s%s: %s. %s, and run again: nothing is lost."
            .formatted(
                row.positions().get(0),
                writer.table().name(),
                column.map(name -> ", column " + name).orElse(""),
                PostgresErrors.describe(error),
                remedy(error, column.isPresent())));
  }

  /** The server does not name the column of a value that does not fit, so each is probed alone. */
  private static Optional<String> findBadColumn(
      PostgresSession session, BatchStatements statements, Batch row, String state)
      throws SQLException {
    for (BatchColumn field : statements.fields()) {
      try {
        String failedWith =
            session.savepoint(
                () -> {
                  statements.probe(field).execute(session, row);
                  return "";
                },
                PostgresErrors::state);
        if (failedWith.equals(state)) {
          return Optional.of(withType(field.column().target()));
        }
      } catch (SQLException e) {
        // The row's own error is the one to report.
        return Optional.empty();
      }
    }
    return Optional.empty();
  }

  private static String withType(TargetColumn column) {
    return column.name() + " (" + column.type().declared() + ")";
  }

  private static String remedy(SQLException error, boolean columnIsKnown) {
    if (PostgresErrors.state(error).equals("23502")) {
      return "Drop NOT NULL, or give the column a default if the source leaves it out";
    }
    if (PostgresErrors.field(error, ServerErrorMessage::getConstraint).isPresent()) {
      return "Drop or loosen that constraint";
    }
    return columnIsKnown
        ? "Change the column's type so that the value fits"
        : "See the server's log for the details, mend the target";
  }
}
