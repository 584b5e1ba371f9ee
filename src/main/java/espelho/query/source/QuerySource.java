package espelho.query.source;

import espelho.config.QueriedSource;
import espelho.config.QuerySourceSettings;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A lazily opened connection to a database that is read by query, with that server's SQL dialect.
 * Its SQLExceptions may quote row values: pass them through {@link #explain} before logging them.
 */
public sealed interface QuerySource extends AutoCloseable
    permits PostgresQuerySource, SqlServerQuerySource {

  /** How a row's columns compare with a watermark. */
  enum Comparison {
    AT_OR_ABOVE,
    BELOW,
    AT_OR_BELOW
  }

  /** Reads one column of the current row, as a value that the encoder takes. */
  interface Reader {
    @Nullable Object read(ResultSet row, int index) throws SQLException;
  }

  /** The columns read from a table: {@code keys} are those that tell rows apart or order them. */
  record Fields(SourceTable table, List<SourceColumn> copied, List<SourceColumn> keys) {}

  /** Resolves the secrets, so call it in the process that will connect. */
  static QuerySource of(QueriedSource source) {
    return source.open(
        QuerySource::ofUrl,
        server -> new SqlServerQuerySource(new SqlServerSession(server), false));
  }

  private static QuerySource ofUrl(QuerySourceSettings settings) {
    String url = settings.url().resolve().strip();
    return url.startsWith(SourceUrl.SQL_SERVER)
        ? on(new SqlServerSession(SourceUrl.sqlServer(url, settings)))
        : new PostgresQuerySource(SourceUrl.postgres(url, settings), settings.chunkRows());
  }

  /** On a session that the caller has made. */
  static QuerySource on(SqlServerSession session) {
    return new SqlServerQuerySource(session, true);
  }

  String database();

  /** The tables that exist, by their mapped names. The rest are reported as problems. */
  Map<TableName, SourceTable> describe(List<TableName> written, CheckFindings findings)
      throws SQLException;

  /** Adds the warnings specific to this server, given the source column of each target column. */
  void addWarnings(
      SourceTable table,
      TableBinding binding,
      Map<TargetColumn, SourceColumn> columns,
      boolean snapshot,
      CheckFindings findings);

  /** The column with the type to read it as, which may depend on the type that it is copied to. */
  default SourceColumn readFor(SourceColumn column, ColumnType target) {
    return column;
  }

  /** Whether a described column holds composites or ranges, which are read as one text each. */
  default boolean hasParts(SourceColumn column) {
    return false;
  }

  /** Reports the values and rows that the server would hide from this login without an error. */
  default void checkRestrictions(List<Fields> reads, CheckFindings findings) throws SQLException {}

  /** The server's error for selecting these columns under this condition, if any. Reads no rows. */
  Optional<String> probeError(SourceTable table, List<SourceColumn> columns, SqlCondition where)
      throws SQLException;

  /**
   * Begins a snapshot that this connection shares with those that {@link #joinSnapshot} it, if the
   * server supports that.
   *
   * @param queries their tables cannot be truncated or rewritten until {@link #endSnapshot}
   * @param onLockFailure receives each query whose tables could not be locked, which must then not
   *     be run
   * @return the snapshot id to pass to {@link #joinSnapshot}
   */
  String beginSnapshot(List<String> queries, BiConsumer<String, SQLException> onLockFailure)
      throws SQLException;

  /** Begins a snapshot without locking any table. */
  default String beginSnapshot() throws SQLException {
    return beginSnapshot(List.of(), (query, error) -> {});
  }

  void endSnapshot();

  /** Whether connections that join the snapshot see the same rows as this one, each just once. */
  boolean sharesSnapshot();

  /**
   * The highest watermark among the matching rows, staying below any value that an open transaction
   * is known to be using.
   */
  Optional<Watermark> highestWatermark(
      SourceTable table, List<SourceColumn> columns, SqlCondition where) throws SQLException;

  /** Whether the watermark is beyond what this server has issued, as after a restore. */
  default boolean hasNotReached(Watermark watermark) throws SQLException {
    return false;
  }

  long count(SourceTable table, SqlCondition where) throws SQLException;

  /** A tuple comparison with the watermark, over as many leading columns as it has parts. */
  SqlCondition compare(List<SourceColumn> columns, Comparison side, Watermark watermark);

  /** The condition that matches rows which cannot be compared with a watermark, such as NULLs. */
  SqlCondition withoutWatermark(List<SourceColumn> columns);

  /**
   * Splits a read into ranges: every row satisfies exactly one of the returned conditions.
   *
   * @param unbounded the read has no lower bound
   * @param snapshot a row that is not read will count as deleted
   */
  List<SqlCondition> ranges(
      SourceTable table, SqlCondition where, boolean unbounded, boolean snapshot, int readers)
      throws SQLException;

  /** A query for the fields, without a WHERE clause. */
  String select(SourceTable table, List<SourceColumn> columns);

  /** Joins a snapshot, and returns the connection, ready to stream a range. */
  Connection joinSnapshot(String snapshotId, boolean snapshot) throws SQLException;

  /** Locks a read's tables after joining a snapshot. Fails rather than wait for its end. */
  default void lockTables(String select, SqlCondition where) throws SQLException {}

  /** The reader for one column of a {@link #select} result. */
  Reader reader(SourceColumn column, ResultSet result, int index) throws SQLException;

  /** Converts an error to one that is safe to log. {@code doing} is like "reading dbo.orders". */
  EspelhoException explain(SQLException error, String doing);

  /** As {@link #explain}, for a catch block that also takes an {@link EspelhoException}. */
  default EspelhoException explainAny(Exception error, String doing) {
    return error instanceof SQLException raw ? explain(raw, doing) : (EspelhoException) error;
  }

  /** May be called from any thread, and aborts a running statement. */
  @Override
  void close();
}
