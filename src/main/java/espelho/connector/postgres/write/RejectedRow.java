package espelho.connector.postgres.write;

import espelho.buffer.ModeColumnPrefix;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.ColumnValueException;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.ServerErrorMessage;

/** A row that PostgreSQL rejected, as a batch of one, and the reason. */
public record RejectedRow(Batch row, String reason) {

  /** The operation that a batch of this kind applies to its rows; null for a history's events. */
  public static @Nullable Op op(Batch.Kind kind) {
    return switch (kind) {
      case LOAD -> Op.READ;
      case DELETE -> Op.DELETE;
      case UPSERT -> Op.UPDATE;
      case CLEAR, APPEND, REFUSED -> null;
    };
  }

  /** The row comes from the change buffer, so its dead letter holds every change merged into it. */
  public DeadLetter toDeadLetter(
      PostgresSession session, BatchStatements statements, TableMode mode) throws SQLException {
    boolean deleted =
        mode == TableMode.SOFT_DELETE
            && row.kind() == Batch.Kind.UPSERT
            && !ModeColumnPrefix.isActive(row.tuples());
    List<String> pendingColumns =
        statements.fields().stream()
            .filter(field -> !statements.fullKey().contains(field))
            .map(field -> field.column().name())
            .toList();
    return new DeadLetter(
        op(row.kind()),
        reason,
        json(session, statements.fullKey()),
        json(session, statements.fields()),
        pendingColumns,
        deleted ? DeadLetter.Status.OVERTAKEN : DeadLetter.Status.WHOLE,
        "",
        0);
  }

  /** Formats the values in their wire types, which accept whatever the encoder accepted. */
  private String json(PostgresSession session, List<BatchColumn> fields) throws SQLException {
    String values = SqlNames.join(fields, ", ", field -> printable(field) + " as " + field.name());
    String sql = "select pg_catalog.row_to_json(rejected.*) from (select " + values + ") rejected";
    return new BatchStatements.BoundStatement(sql, fields, false)
        .query(session, row, result -> result.getString(1))
        .get(0);
  }

  private static String printable(BatchColumn field) {
    String value = "(?::pg_catalog." + BinaryArrayParameter.typeName(field.wireType()) + "[])[1]";
    return field.wireType() == WireType.BYTEA
        ? "pg_catalog.replace(pg_catalog.encode(" + value + ", 'base64'), pg_catalog.chr(10), '')"
        : value;
  }

  /** The error for a rejected row: its source position, the column at fault, and a remedy. */
  public static EspelhoException explain(
      PostgresSession session, TableWriter writer, Batch row, SQLException error)
      throws SQLException {
    BatchStatements statements = writer.statements(row);
    Optional<String> column = PostgresErrors.field(error, ServerErrorMessage::getColumn);
    boolean ofType =
        PostgresErrors.state(error).startsWith("22")
            || PostgresErrors.field(error, ServerErrorMessage::getDatatype).isPresent();
    if (error instanceof ColumnValueException bad) {
      column = Optional.of(withType(bad.column()));
    } else if (column.isEmpty() && ofType) {
      column = findBadColumn(new ValueProbe(session, error), statements, row);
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
      ValueProbe probe, BatchStatements statements, Batch row) {
    for (BatchColumn field : statements.fields()) {
      try {
        if (probe.reproduces(statements.probe(field), row)) {
          return Optional.of(withType(field.column().target()));
        }
      } catch (SQLException e) {
        // The row's own error is the one to report.
        return Optional.empty();
      }
    }
    return Optional.empty();
  }

  static String withType(TargetColumn column) {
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
