package espelho.connector.postgres.write;

import espelho.buffer.ModeColumnPrefix;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.Op;
import espelho.model.TableMode;
import espelho.model.WireType;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row that PostgreSQL rejected.
 *
 * @param row a batch of one
 */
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
            .filter(field -> !statements.key().contains(field))
            .map(field -> field.column().name())
            .toList();
    return new DeadLetter(
        op(row.kind()),
        reason,
        json(session, statements.key()),
        json(session, statements.fields()),
        pendingColumns,
        deleted ? DeadLetter.Status.OVERTAKEN : DeadLetter.Status.WHOLE,
        "",
        0);
  }

  /** Formats the values in their wire types, which accept whatever the encoder accepted. */
  private String json(PostgresSession session, List<BatchColumn> fields) throws SQLException {
    String sql =
        "select pg_catalog.row_to_json(rejected.*) from (select %s) rejected"
            .formatted(
                SqlNames.join(fields, ", ", field -> printable(field) + " as " + field.name()));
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
}
