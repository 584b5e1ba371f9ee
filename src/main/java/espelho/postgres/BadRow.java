package espelho.postgres;

import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.Optional;
import org.postgresql.util.ServerErrorMessage;

/** Says which row PostgreSQL rejected, for which column, and what to do. */
final class BadRow {
  private BadRow() {}

  static EspelhoException explain(
      Session session, CatalogueTable table, Statements statements, Batch row, SQLException error)
      throws SQLException {
    Optional<String> column = Errors.field(error, ServerErrorMessage::getColumn);
    boolean ofType =
        Errors.state(error).startsWith("22")
            || Errors.field(error, ServerErrorMessage::getDatatype).isPresent();
    if (error instanceof RoundedValue rounded) {
      column = Optional.of(withType(rounded.column()));
    } else if (column.isEmpty() && ofType) {
      column = misfit(session, statements, row, Errors.state(error));
    }
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "PostgreSQL rejected the row from %s in table %s%s: %s. %s, and run again: nothing is lost."
            .formatted(
                row.origins().get(0),
                table.name(),
                column.map(name -> ", column " + name).orElse(""),
                Errors.describe(error),
                remedy(error, column.isPresent())));
  }

  /** The server names no column when a value does not fit, so each one is tried alone. */
  private static Optional<String> misfit(
      Session session, Statements statements, Batch row, String state) throws SQLException {
    for (Slot slot : statements.slots()) {
      Statements.Bound probe = statements.probe(slot);
      try {
        session.savepoint(() -> session.execute(probe.sql(), probe.parameters(row)));
      } catch (SQLException e) {
        if (!Errors.isData(e)) {
          return Optional.empty();
        }
        if (Errors.state(e).equals(state)) {
          return Optional.of(withType(slot.column().target()));
        }
      }
    }
    return Optional.empty();
  }

  private static String withType(TargetColumn column) {
    return column.name() + " (" + column.type().declared() + ")";
  }

  private static String remedy(SQLException error, boolean columnIsKnown) {
    if (Errors.state(error).equals("23502")) {
      return "Drop NOT NULL, or give the column a default if the source leaves it out";
    }
    if (Errors.field(error, ServerErrorMessage::getConstraint).isPresent()) {
      return "Drop or loosen that constraint";
    }
    return columnIsKnown
        ? "Change the column's type so that the value fits"
        : "See the server's log for the details, mend the target";
  }
}
