package espelho.query.source;

import espelho.config.QuerySourceSettings;
import espelho.model.EspelhoException;
import espelho.model.Findings;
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
 * One connection to the source, opened when first needed. Its SQLExceptions may quote row values:
 * pass them through {@link #explain} before they go anywhere.
 */
public sealed interface QuerySource extends AutoCloseable
    permits PostgresQuerySource, SqlServerQuerySource {

  /** How a row's columns stand to a mark. */
  enum Side {
    AT_OR_ABOVE,
    BELOW,
    AT_OR_BELOW
  }

  /** Reads one column of the current row, as a value that the encoder takes. */
  interface Reader {
    @Nullable Object read(ResultSet row, int column) throws SQLException;
  }

  /** Resolves the secrets, so it is called in the process that connects. */
  static QuerySource of(QuerySourceSettings settings) {
    String url = settings.url().resolve().strip();
    return url.startsWith(SourceUrl.SQL_SERVER)
        ? new SqlServerQuerySource(SourceUrl.sqlServer(url, settings))
        : new PostgresQuerySource(SourceUrl.postgres(url, settings), settings.chunkRows());
  }

  String database();

  /** The tables that exist, by their names in the pipeline file. The rest are problems. */
  Map<TableName, SourceRelation> describe(List<TableName> written, Findings findings)
      throws SQLException;

  /** Warns of what this kind of server may get wrong, given the field that each column gets. */
  void advise(
      SourceRelation table,
      TableBinding binding,
      Map<TargetColumn, SourceField> fields,
      boolean snapshot,
      Findings findings);

  /**
   * Why the server will not read these fields under this condition, if it will not. Reads no row.
   */
  Optional<String> objection(SourceRelation table, List<SourceField> fields, SqlCondition where)
      throws SQLException;

  /**
   * Fixes the moment that this connection and all who {@link #join} it see, where the server can.
   *
   * @param queries their tables are kept from being emptied or rewritten until the {@link #thaw}
   * @param refused takes each of them for which that failed, and which must then not be read
   * @return what to join
   */
  String freeze(List<String> queries, BiConsumer<String, SQLException> refused) throws SQLException;

  /** Fixes a moment, and locks no table. */
  default String freeze() throws SQLException {
    return freeze(List.of(), (query, error) -> {});
  }

  /** Lets go of the moment. */
  void thaw();

  /** Whether reads that {@link #join} see the same rows as this connection, each one once. */
  boolean sharesItsMoment();

  /**
   * The highest mark among the rows, below anything that an open transaction is known to have
   * taken.
   */
  Optional<Watermark> highest(SourceRelation table, List<SourceField> fields, SqlCondition where)
      throws SQLException;

  /** Whether this server cannot have issued the mark, as after a restore from a backup. */
  boolean hasNotReached(Watermark mark) throws SQLException;

  long count(SourceRelation table, SqlCondition where) throws SQLException;

  /** Compares as many of the fields as the mark has parts. */
  SqlCondition compare(SourceRelation table, List<SourceField> fields, Side side, Watermark mark);

  /** The rows that cannot be compared with a mark. */
  SqlCondition unmarked(List<SourceField> fields);

  /**
   * Conditions of which every row meets exactly one.
   *
   * @param wide the read has no lower bound
   * @param snapshot a row that is not read will count as gone
   */
  List<SqlCondition> ranges(
      SourceRelation table, SqlCondition where, boolean wide, boolean snapshot, int readers)
      throws SQLException;

  /** A query for the fields, without a WHERE clause. */
  String select(SourceRelation table, List<SourceField> fields);

  /** The connection, ready to stream a range. */
  Connection join(String moment, boolean snapshot) throws SQLException;

  /**
   * After {@link #join}: fails if this read would wait for the end of the moment that it joined.
   */
  void claim(String select, SqlCondition where) throws SQLException;

  /** For a column of {@link #select}'s result. */
  Reader reader(SourceField field, ResultSet result, int column) throws SQLException;

  /** Puts an error into words that are safe to log; {@code doing} is as in "reading dbo.orders". */
  EspelhoException explain(SQLException error, String doing);

  /** From any thread; it ends a statement under way. */
  @Override
  void close();
}
