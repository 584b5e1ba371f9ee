package espelho.lab.soak;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A repeatable-read transaction over all target tables, with the {@link ReplicaAuditor}'s queries.
 */
final class ReplicaSnapshot implements AutoCloseable {
  /** TRUNCATE is not MVCC-safe, so the tables are locked before the snapshot is taken. */
  private static final String BEGIN =
      """
      begin isolation level repeatable read read only;
      set local statement_timeout = '5s';
      set local max_parallel_workers_per_gather = 0;
      set local jit = off;
      lock %s in access share mode
      """;

  private static final String ROW = "concat_ws(' ', id, code, balance, version)";

  private final Connection connection;

  /**
   * A table's row count and total balance.
   *
   * @param written the rows that the scan fetched
   */
  record Scan(int rows, long balance, List<AccountRow> written) {}

  ReplicaSnapshot(Connection connection, List<String> tables) throws SQLException {
    this.connection = connection;
    execute(BEGIN.formatted(String.join(", ", tables)));
  }

  /** The snapshot's xmin: the oldest transaction whose writes it may not show. */
  String horizon() throws SQLException {
    return column("select pg_snapshot_xmin(pg_current_snapshot())::xid").get(0);
  }

  /** The table's relfilenode, or empty if it has no rows. */
  Optional<String> filenode(AccountTable table) throws SQLException {
    return column("select pg_relation_filenode(tableoid) from " + table.tableName() + " limit 1")
        .stream()
        .findFirst();
  }

  Scan scan(AccountTable table) throws SQLException {
    return scanWhere(table, "true");
  }

  /** Counts and sums all rows, and fetches those written since an earlier snapshot's horizon. */
  Scan scanSince(AccountTable table, String horizon) throws SQLException {
    return scanWhere(table, "age(xmin) <= (select age('" + horizon + "'::xid))");
  }

  /** Returns the given keys that are not in the table. */
  Set<String> absent(AccountTable table, Collection<String> ids) throws SQLException {
    Set<String> absent = new HashSet<>(ids);
    String sql = "select id from %s where id = any(?::%s[])";
    try (PreparedStatement statement =
        connection.prepareStatement(sql.formatted(table.tableName(), table.targetKeyType))) {
      statement.setArray(1, connection.createArrayOf("text", ids.toArray()));
      ResultSet rows = statement.executeQuery();
      while (rows.next()) {
        absent.remove(rows.getString(1));
      }
    }
    return absent;
  }

  /** All rows of the queried table, in the order of their steps. */
  List<TallyTable.Row> tally() throws SQLException {
    List<TallyTable.Row> tally = new ArrayList<>();
    try (Statement statement = connection.createStatement()) {
      ResultSet rows =
          statement.executeQuery("select step, label from " + TallyTable.NAME + " order by step");
      while (rows.next()) {
        tally.add(new TallyTable.Row(rows.getLong(1), rows.getString(2)));
      }
    }
    return tally;
  }

  @Override
  public void close() throws SQLException {
    execute("rollback");
  }

  private Scan scanWhere(AccountTable table, String condition) throws SQLException {
    String sql = "select count(*), sum(balance), string_agg(%s, ',') filter (where %s) from %s";
    try (Statement statement = connection.createStatement()) {
      ResultSet result = statement.executeQuery(sql.formatted(ROW, condition, table.tableName()));
      result.next();
      String rows = result.getString(3);
      return new Scan(
          result.getInt(1),
          result.getLong(2),
          rows == null
              ? List.of()
              : Arrays.stream(rows.split(",")).map(row -> account(table, row.split(" "))).toList());
    }
  }

  private static AccountRow account(AccountTable table, String[] fields) {
    return new AccountRow(
        table,
        fields[0],
        Long.parseLong(fields[1]),
        Long.parseLong(fields[2]),
        Long.parseLong(fields[3]));
  }

  private List<String> column(String sql) throws SQLException {
    List<String> values = new ArrayList<>();
    try (Statement statement = connection.createStatement()) {
      ResultSet rows = statement.executeQuery(sql);
      while (rows.next()) {
        values.add(rows.getString(1));
      }
    }
    return values;
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
