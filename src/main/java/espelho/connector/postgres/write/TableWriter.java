package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.connector.postgres.session.ColumnValueException;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TableMode;
import espelho.model.TargetColumn;
import espelho.model.WriteCounts;
import java.sql.SQLException;
import java.util.List;

/**
 * Writes batches to one table within the caller's transaction, and verifies that no trigger or
 * policy skipped a row. Streams, dead-letter replay and {@code verify --repair} all write through
 * it. Any number of sessions can share it.
 *
 * @param key some of the table's own columns
 * @param mode the mode that the batches were built for
 */
public record TableWriter(CatalogTable table, List<TargetColumn> key, TableMode mode) {

  public WriteCounts write(PostgresSession session, Batch batch) throws SQLException {
    List<BatchColumn> fields = BatchColumn.match(batch.shape(), table);
    BatchColumn.rejectRounding(batch, fields.stream().filter(BatchColumn::isCastSafe).toList());
    for (BatchColumn field : fields) {
      field.rejectAlteredText(session, batch);
    }
    return switch (batch.kind()) {
      case CLEAR -> new WriteCounts(0, 0, 0, clear(session));
      case LOAD -> load(session, batch);
      case DELETE -> delete(session, batch);
      case UPSERT ->
          tryCopy(session, batch) ? new WriteCounts(0, 0, batch.rows(), 0) : upsert(session, batch);
      case APPEND -> {
        WriteCounts added = load(session, batch);
        yield new WriteCounts(0, added.ignored(), added.loaded(), 0);
      }
      case REFUSED ->
          throw new IllegalArgumentException("Dead letters are not rows of " + table.name());
    };
  }

  /** Inserts every row of the batch into a table without a key. The caller checks the outcome. */
  public void insert(PostgresSession session, Batch batch) throws SQLException {
    statements(batch).insertAll().execute(session, batch);
  }

  /**
   * Runs work that writes the batch, under a savepoint, and the fallback if the batch's data is
   * rejected. That includes text that a type refuses with an SQLSTATE of another class.
   */
  public <T> T attempt(
      PostgresSession session,
      Batch batch,
      PostgresSession.Work<T> work,
      PostgresSession.Fallback<T> fallback)
      throws SQLException {
    return session.savepoint(
        work,
        PostgresErrors::mayBeDataError,
        error ->
            fallback.run(
                PostgresErrors.isDataError(error) ? error : asBadValue(session, batch, error)));
  }

  /** Throws the error itself unless a value of the batch caused it. */
  private ColumnValueException asBadValue(PostgresSession session, Batch batch, SQLException error)
      throws SQLException {
    BatchStatements statements = new BatchStatements(table, key, batch.shape());
    ValueProbe probe = new ValueProbe(session, error);
    for (BatchColumn field : statements.fields()) {
      if (!field.isNative() && probe.reproduces(statements.parse(field), batch)) {
        return ColumnValueException.unparsable(field.column().target(), error);
      }
    }
    throw error;
  }

  /** Deletes or deactivates every row, without blocking readers. A history table is left alone. */
  private long clear(PostgresSession session) throws SQLException {
    if (mode == TableMode.HISTORY) {
      return 0;
    }
    boolean soft = mode == TableMode.SOFT_DELETE;
    String current = table.only() + (soft ? " t where " + BatchStatements.ACTIVE : "");
    String deactivate =
        "update %s t set %s = false, %s = pg_catalog.now() where %s"
            .formatted(
                table.only(),
                TableMode.IS_ACTIVE.name(),
                TableMode.DELETED_AT.name(),
                BatchStatements.ACTIVE);
    long deleted = session.execute(soft ? deactivate : "delete from " + table.only());
    if (table.maySkipRows() && session.exists(current)) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "A trigger or policy kept rows in %s when it was to be emptied. Make it let Espelho's deletes through."
              .formatted(table.name()));
    }
    return deleted;
  }

  public BatchStatements statements(Batch batch) {
    BatchStatements statements = new BatchStatements(table, key, batch.shape());
    if (statements.key().size() != key.size()
        || (batch.kind() == Batch.Kind.DELETE
            && batch.shape().size() != statements.fullKey().size() + mode.ownColumns().size())) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "Changes waiting for %s were read under another primary_key. Put that one back, or start over with a new group_id_suffix."
              .formatted(table.name()));
    }
    for (BatchColumn field : statements.fields()) {
      if (!field.isCastSafe()) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "Changes waiting for %s hold the column %s as %s, and it is now %s. Change the type back until they are applied, or start over with a new group_id_suffix."
                .formatted(
                    table.name(),
                    field.column().name(),
                    BinaryArrayParameter.typeName(field.wireType()),
                    field.column().target().type().declared()));
      }
    }
    return statements;
  }

  private WriteCounts load(PostgresSession session, Batch rows) throws SQLException {
    Batch batch = mode == TableMode.HISTORY ? HistoryLogNumbers.fillIn(session, table, rows) : rows;
    BatchStatements statements = statements(batch);
    long loaded = copyOrInsert(session, statements, batch);
    if (loaded < batch.rows() && mode == TableMode.SOFT_DELETE) {
      loaded += statements.reactivate().execute(session, batch);
    }
    if (loaded < batch.rows()) {
      verify(session, statements, batch);
    }
    return new WriteCounts(loaded, batch.rows() - loaded, 0, 0);
  }

  private static long copyOrInsert(PostgresSession session, BatchStatements statements, Batch batch)
      throws SQLException {
    if (!statements.canCopy()) {
      return statements.insertNewKeys().execute(session, batch);
    }
    return session.savepoint(
        () -> session.copy(statements.copy(), batch.tuples()),
        error -> {
          if (!PostgresErrors.isConflict(error)) {
            throw error;
          }
          return statements.insertNewKeys().execute(session, batch);
        });
  }

  private WriteCounts delete(PostgresSession session, Batch batch) throws SQLException {
    BatchStatements statements = statements(batch);
    BatchStatements.BoundStatement delete =
        mode == TableMode.SOFT_DELETE ? statements.deactivate() : statements.delete();
    long deleted = delete.execute(session, batch);
    if (deleted < batch.rows() && table.maySkipRows()) {
      verify(session, statements, batch);
    }
    return new WriteCounts(0, 0, 0, deleted);
  }

  /**
   * Copies rows that are presumed new, and returns whether all of them went in. If not, it has
   * written nothing. The conditions exclude whatever makes COPY differ from an upsert of a new key.
   */
  private boolean tryCopy(PostgresSession session, Batch batch) throws SQLException {
    if (!batch.presumedNew() || batch.rows() < Batch.MIN_NEW_ROWS) {
      return false;
    }
    BatchStatements statements = statements(batch);
    if (!statements.canCopy() || !statements.replacesWholeRows()) {
      return false;
    }
    // Without that index, COPY would add a second row under a key.
    session.execute(statements.requireKeyIndex());
    return session.savepoint(
        () -> {
          session.copy(statements.copy(), batch.tuples());
          return true;
        },
        rejection -> false);
  }

  private WriteCounts upsert(PostgresSession session, Batch batch) throws SQLException {
    BatchStatements statements = statements(batch);
    if (mode == TableMode.SOFT_DELETE && batch.shape().hasSourceKey()) {
      statements.handOverInactive().execute(session, batch);
    }
    long written =
        MergeUpsert.isApplicable(session, table, statements, batch)
            ? MergeUpsert.upsert(session, statements, batch)
            : statements.upsert().execute(session, batch);
    if (written < batch.rows() && batch.rows() > 1 && batch.shape().hasSourceKey()) {
      // Two of them matched one row whose source key is NULL. One by one, the second is a conflict.
      for (Batch row : batch.split()) {
        upsert(session, row);
      }
    } else if (written < batch.rows()) {
      verify(session, statements, batch);
    }
    return new WriteCounts(0, 0, batch.rows(), 0);
  }

  /** Checks a short row count. It is harmless if a trigger skipped an update with no effect. */
  private void verify(PostgresSession session, BatchStatements statements, Batch batch)
      throws SQLException {
    List<Integer> rows =
        statements.firstUnapplied(batch.kind(), mode).query(session, batch, row -> row.getInt(1));
    if (!rows.isEmpty()) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "A trigger or row-level security policy on %s silently skipped the change from %s. Make it let Espelho's writes through, and run again."
              .formatted(table.name(), batch.positions().get(rows.get(0))));
    }
  }

  /**
   * Empties tables according to their modes, without cascading. A table that is referenced from
   * outside the set cannot be truncated with the others, so its rows are deleted.
   */
  public static void empty(PostgresSession session, List<TableWriter> writers) throws SQLException {
    List<TableWriter> truncated = truncatable(writers);
    if (!truncated.isEmpty()) {
      session.execute(
          "truncate " + SqlNames.join(truncated, ", ", writer -> writer.table().only()));
    }
    for (TableWriter writer : writers) {
      if (!truncated.contains(writer)) {
        writer.clear(session);
      }
    }
  }

  /** Those whose tables {@link #empty} truncates. */
  public static List<TableWriter> truncatable(List<TableWriter> writers) {
    List<CatalogTable> tables =
        CatalogTable.truncatable(
            writers.stream()
                .filter(it -> it.mode == TableMode.UPSERT)
                .map(TableWriter::table)
                .toList());
    return writers.stream().filter(writer -> tables.contains(writer.table)).toList();
  }
}
