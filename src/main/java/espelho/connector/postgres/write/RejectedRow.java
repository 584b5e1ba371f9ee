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
 * A row that PostgreSQL would not take.
 *
 * @param row a batch of one
 */
public record RejectedRow(Batch row, String reason) {

  /** What a batch of this kind does to a row; null for a history's events. */
  public static @Nullable Op op(Batch.Kind kind) {
    return switch (kind) {
      case LOAD -> Op.READ;
      case DELETE -> Op.DELETE;
      case UPSERT -> Op.UPDATE;
      case CLEAR, APPEND, REFUSED -> null;
    };
  }

  /** The row was folded, so the letter holds every change that went into it. */
  public DeadLetter letter(PostgresSession session, BatchStatements statements, TableMode mode)
      throws SQLException {
    boolean deleted =
        mode == TableMode.SOFT_DELETE
            && row.kind() == Batch.Kind.UPSERT
            && !ModeColumnPrefix.isActive(row.tuples());
    List<String> owed =
        statements.slots().stream()
            .filter(slot -> !statements.key().contains(slot))
            .map(slot -> slot.column().name())
            .toList();
    return new DeadLetter(
        op(row.kind()),
        reason,
        json(session, statements.key()),
        json(session, statements.slots()),
        owed,
        deleted ? DeadLetter.Standing.OVERTAKEN : DeadLetter.Standing.WHOLE,
        "",
        0);
  }

  /** In the types that the values travel as, which take whatever the encoder let through. */
  private String json(PostgresSession session, List<BatchColumn> slots) throws SQLException {
    String sql =
        "select pg_catalog.row_to_json(rejected.*) from (select %s) rejected"
            .formatted(SqlNames.join(slots, ", ", slot -> printable(slot) + " as " + slot.name()));
    return new BatchStatements.Bound(sql, slots, false)
        .query(session, row, result -> result.getString(1))
        .get(0);
  }

  private static String printable(BatchColumn slot) {
    String value = "(?::pg_catalog." + BinaryArrayParameter.typeName(slot.wire()) + "[])[1]";
    return slot.wire() == WireType.BYTEA
        ? "pg_catalog.replace(pg_catalog.encode(" + value + ", 'base64'), pg_catalog.chr(10), '')"
        : value;
  }
}
