package espelho.connector.postgres.deadletter;

import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.postgres.write.BatchKeyReader;
import espelho.connector.postgres.write.BatchStatements;
import espelho.connector.postgres.write.DeadLetterSink;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.RejectedRow;
import espelho.connector.postgres.write.TableWriter;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TableShaping;
import java.io.Serializable;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes one pipeline's dead letters. Every call is part of the caller's transaction.
 *
 * <p>The job holds the store's advisory lock shared while it writes, and a replay holds it
 * exclusively. So a replay sees every change that has superseded a dead letter, and the job sees
 * every dead letter that is still open.
 */
public final class DeadLetterStore implements DeadLetterSink.Factory, Serializable {
  private static final long serialVersionUID = 1L;
  private static final String OPEN = " where pipeline = ? and state = 'open'";
  private static final String OF_TABLE = " and source_schema = ? and source_table = ?";

  /** Selects a table's dead letters, including those stored under another pipeline name. */
  private static final String OF_BINDING =
      " and (target_table = ? or pipeline = ?" + OF_TABLE + ")";

  /**
   * A commit in doubt is applied again, which may undo a replay made meanwhile. So storing a dead
   * letter again reopens it, unless it was dismissed.
   */
  private static final String STORE =
      """
      insert into %s as letter (pipeline, state, source_schema, source_table, target_table, position, op, row_key,
        payload, reason, closed_at, format, digest, partly_overtaken, owed_columns, history_position, source_millis,
        row_kind, row_fields, row_data)
      values (?, ?, nullif(?, ''), nullif(?, ''), nullif(?, ''), ?, nullif(?, ''), nullif(?, ''),
        ?, ?, case when ? then pg_catalog.now() end, ?, pg_catalog.sha256(pg_catalog.convert_to(?, 'UTF8') || ?) || pg_catalog.decode(?, 'hex'), ?, ?, ?, ?,
        nullif(?, ''), ?, ?)
      on conflict (pipeline, digest) do update
      set id = excluded.id, state = excluded.state, closed_at = excluded.closed_at, reason = excluded.reason,
        target_table = excluded.target_table, row_key = excluded.row_key,
        partly_overtaken = excluded.partly_overtaken, owed_columns = excluded.owed_columns
      where letter.state <> 'dismissed'
      """;

  private final String controlSchema;
  private final String quoted;
  private final String pipeline;
  private final ZoneId sourceTimeZone;
  private final int limit;

  public DeadLetterStore(PipelineSettings pipeline) {
    controlSchema = pipeline.postgres().controlSchema();
    quoted = SqlNames.quote(new DeadLetterTable(controlSchema).name());
    this.pipeline = pipeline.name();
    sourceTimeZone = pipeline.sourceTimeZone();
    limit = pipeline.maxDeadLetters();
  }

  @Override
  public DeadLetterSink open(PostgresSession session, LockedTables tables) throws SQLException {
    return new DeadLetterWriter(session, this, tables);
  }

  public DeadLetterTable table() {
    return new DeadLetterTable(controlSchema);
  }

  ZoneId sourceTimeZone() {
    return sourceTimeZone;
  }

  int limit() {
    return limit;
  }

  public void lock(PostgresSession session, boolean exclusive) throws SQLException {
    session.execute(
        "select pg_catalog.pg_advisory_xact_lock" + (exclusive ? "(?)" : "_shared(?)"),
        AdvisoryLocks.key(new TableName(controlSchema, "dead letters of " + pipeline)));
  }

  /** How many are open, by source table. */
  Map<TableName, Long> countOpen(PostgresSession session) throws SQLException {
    String sql =
        "select source_schema, source_table, pg_catalog.count(*) from %s%s group by 1, 2"
            .formatted(quoted, OPEN);
    return new TreeMap<>(
        session.queryMap(sql, StoredDeadLetter::source, row -> row.getLong(3), pipeline));
  }

  public long totalOpen(PostgresSession session) throws SQLException {
    return countOpen(session).values().stream().mapToLong(Long::longValue).sum();
  }

  /** Stores a dead letter and, if PostgreSQL rejected it, the row as it was sent. */
  void store(
      PostgresSession session,
      TableName source,
      String target,
      TableShaping shaping,
      SourcePosition position,
      DeadLetter deadLetter,
      @Nullable Batch row)
      throws SQLException {
    boolean superseded = deadLetter.status() == DeadLetter.Status.OVERTAKEN;
    String op = deadLetter.op() == null ? "" : deadLetter.op().code();
    String at = position.toString();
    String history = deadLetter.historyPosition();
    byte[] data = row == null ? new byte[0] : row.tuples();
    session.execute(
        STORE.formatted(quoted),
        pipeline,
        superseded ? "overtaken" : "open",
        source.schema(),
        source.name(),
        target,
        at,
        op,
        Objects.requireNonNullElse(deadLetter.key(), ""),
        deadLetter.payload(),
        deadLetter.reason().replace('\0', '?'),
        superseded,
        DeadLetterTable.FORMAT,
        String.join("\n", SqlNames.quote(source), at, op, history, deadLetter.payload()),
        data,
        StoredDeadLetter.masksId(shaping),
        deadLetter.status() == DeadLetter.Status.PARTLY_OVERTAKEN,
        deadLetter.pendingColumns().toArray(String[]::new),
        history,
        deadLetter.sourceMillis(),
        row == null ? "" : row.kind().name(),
        row == null ? new String[0] : StoredDeadLetter.fields(row.shape()),
        data);
  }

  /**
   * Updates a table's open dead letters for later changes that were written to the same keys.
   *
   * @param rejected the rows of the batches' kind that were not written
   */
  void supersede(
      PostgresSession session,
      TableWriter writer,
      TableName source,
      long beforeId,
      List<Batch> batches,
      List<Batch> rejected)
      throws SQLException {
    String sql =
        "select %s, '' as payload, null as row_kind from %s%s%s and row_key is not null and id < ?"
            .formatted(StoredDeadLetter.COLUMNS, quoted, OPEN, OF_TABLE);
    Map<Long, DeadLetter> open = new TreeMap<>();
    session
        .query(sql, StoredDeadLetter::read, pipeline, source.schema(), source.name(), beforeId)
        .forEach(stored -> open.put(stored.id(), stored.deadLetter()));
    for (Batch batch : batches) {
      Op op = RejectedRow.op(batch.kind());
      if (op == null || open.isEmpty()) {
        continue;
      }
      BatchStatements statements = writer.statements(batch);
      Predicate<DeadLetter> wasWritten =
          BatchKeyReader.isForRowOf(batch, rejected, statements, sourceTimeZone);
      List<String> untouched =
          statements.absentColumns().stream().map(CatalogTable.Column::name).toList();
      for (Map.Entry<Long, DeadLetter> entry : open.entrySet()) {
        DeadLetter deadLetter = entry.getValue();
        if (wasWritten.test(deadLetter)) {
          // A pending name that the table lacks may be a renamed column that was just written, so
          // it counts as superseded too.
          List<String> superseded = new ArrayList<>(deadLetter.pendingColumns());
          superseded.removeAll(untouched);
          DeadLetter updated = deadLetter.afterChange(op, superseded);
          if (!updated.equals(deadLetter)) {
            update(session, entry.getKey(), updated);
            entry.setValue(updated);
          }
        }
      }
      open.values().removeIf(deadLetter -> deadLetter.status() == DeadLetter.Status.OVERTAKEN);
    }
  }

  /** The next open dead letter, with its payload. */
  Optional<StoredDeadLetter> next(PostgresSession session, long afterId) throws SQLException {
    String sql =
        "select %s, payload, row_kind, row_fields, row_data from %s%s and id > ? order by id limit 1"
            .formatted(StoredDeadLetter.COLUMNS, quoted, OPEN);
    return session.query(sql, StoredDeadLetter::read, pipeline, afterId).stream().findFirst();
  }

  List<DeadLetterSummary> list(PostgresSession session, int maxRows) throws SQLException {
    return session.query(
        "select id, source_schema, source_table, position, row_key, reason, refused_at from %s%s order by id limit ?"
            .formatted(quoted, OPEN),
        row ->
            new DeadLetterSummary(
                row.getLong("id"),
                StoredDeadLetter.source(row),
                row.getString("position"),
                row.getString("row_key") != null,
                row.getString("reason"),
                row.getTimestamp("refused_at").toInstant()),
        pipeline,
        maxRows);
  }

  /** Records that a later change has superseded a dead letter, wholly or in part. */
  private void update(PostgresSession session, long id, DeadLetter updated) throws SQLException {
    if (updated.status() == DeadLetter.Status.OVERTAKEN) {
      close(session, "overtaken", List.of(id));
    } else {
      session.execute(
          "update " + quoted + " set partly_overtaken = true, owed_columns = ? where id = ?",
          updated.pendingColumns().toArray(String[]::new),
          id);
    }
  }

  long close(PostgresSession session, String state, List<Long> ids) throws SQLException {
    long[] wanted = ids.stream().mapToLong(Long::longValue).toArray();
    return session.execute(closing() + OPEN + " and id = any (?)", state, pipeline, wanted);
  }

  long closeAll(PostgresSession session, String state) throws SQLException {
    return session.execute(closing() + OPEN, state, pipeline);
  }

  /**
   * Closes the dead letters of a table that is being emptied. That includes dismissed ones, which
   * would keep the following load from reporting the same rows.
   */
  public void supersedeAll(PostgresSession session, TableBinding binding) throws SQLException {
    if (binding.mode() != TableMode.HISTORY) {
      session.execute(
          closing() + " where state in ('open', 'dismissed')" + OF_BINDING,
          "overtaken",
          binding.target().toString(),
          pipeline,
          binding.source().schema(),
          binding.source().name());
    }
  }

  /**
   * The relation and condition, as SQL without parameters, of the letters that may hold what a
   * table's masks now hide: its own that were stored under other masks, and those of no table.
   */
  String storedWithoutMasks(TableMapping table) {
    return "%s WHERE pipeline = %s AND payload <> %s AND (source_table IS NULL OR source_schema = %s AND source_table = %s AND %s <> %s)"
        .formatted(
            quoted,
            SqlNames.literal(pipeline),
            SqlNames.literal(DeadLetter.NO_CONTENT),
            SqlNames.literal(table.source().schema()),
            SqlNames.literal(table.source().name()),
            StoredDeadLetter.MASKS_ID,
            SqlNames.literal(StoredDeadLetter.masksId(table.shaping())));
  }

  /** The names of the pipelines that have open dead letters for a table. */
  List<String> pipelinesWithOpen(PostgresSession session, TableBinding binding)
      throws SQLException {
    return session.query(
        "select distinct pipeline from %s where state = 'open'%s order by 1"
            .formatted(quoted, OF_BINDING),
        row -> row.getString(1),
        binding.target().toString(),
        pipeline,
        binding.source().schema(),
        binding.source().name());
  }

  private String closing() {
    return "update " + quoted + " set state = ?, closed_at = pg_catalog.now()";
  }
}
