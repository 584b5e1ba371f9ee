package espelho.lab.bench;

import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** One contender's target database. A run ends at the server's last commit timestamp. */
final class BenchTarget implements AutoCloseable {
  /** Longer than a gap between one flush's statements, so that a checksum rarely disturbs a run. */
  private static final Duration QUIET = Duration.ofMillis(250);

  private static final int COPY_HEADER_BYTES = 19;
  private static final String ACTIVITY =
      "select (pg_last_committed_xact()).timestamp,"
          + " exists (select from pg_stat_activity where backend_xid is not null),"
          + " (select count(*) from pg_index where indrelid = to_regclass('orders')"
          + " and not indisprimary and indisvalid and indisready)";

  private final TableLayout layout;
  private final TestDatabase database;
  private final Connection connection;
  private int indexesDue;

  BenchTarget(PostgresServer server, TableLayout layout) throws SQLException {
    this.layout = layout;
    database = server.createDatabase(layout.ddl() + "; create schema espelho authorization $ROLE");
    connection = database.connect();
    if (!layout.indexes().isEmpty()) {
      // Only a table's owner may drop and create its indexes.
      database.execute("alter table orders owner to $ROLE; grant create on schema public to $ROLE");
      buildIndexes();
    }
  }

  TableLayout layout() {
    return layout;
  }

  TestDatabase database() {
    return database;
  }

  void truncate() throws SQLException {
    execute("truncate " + String.join(", ", layout.tables));
  }

  /** Autovacuum is off so that it cannot disturb a timed run; this is called between runs. */
  void vacuum() throws SQLException {
    execute("vacuum analyze " + String.join(", ", layout.tables));
  }

  /**
   * Flushes the dirty pages of earlier runs and of filling the topic, so that the next run does not
   * pay for them.
   */
  void flushToDisk() throws SQLException, IOException, InterruptedException {
    execute("checkpoint");
    new ProcessBuilder("sync").start().waitFor();
  }

  void dropIndexes() throws SQLException {
    execute("drop index " + String.join(", ", layout.indexes().keySet()));
    indexesDue = 0;
  }

  /** Builds them all at once, each on a connection of its own, which is the fastest way. */
  void buildIndexes() {
    layout.indexes().values().stream()
        .map(
            index ->
                CompletableFuture.runAsync(
                    () -> database.execute(index), build -> new Thread(build).start()))
        .toList()
        .forEach(CompletableFuture::join);
    indexesDue = layout.indexes().size();
  }

  /**
   * The state of the target, less its rows.
   *
   * @param lastCommit the server's, in any database
   * @param writing whether any transaction is writing, in any database
   * @param indexed whether every secondary index that is due exists and is valid
   */
  record Activity(Instant lastCommit, boolean writing, boolean indexed) {
    boolean looksDone() {
      return indexed && !writing && lastCommit.plus(QUIET).isBefore(Instant.now());
    }
  }

  Activity activity() throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(ACTIVITY)) {
      row.next();
      return new Activity(
          row.getObject(1, OffsetDateTime.class).toInstant(),
          row.getBoolean(2),
          row.getInt(3) == indexesDue);
    }
  }

  /** Whether the rows of these events are as the events left them. */
  boolean shows(Collection<RowEvent> events) throws SQLException {
    ByteBuffer tuple = ByteBuffer.allocate(TableLayout.LONGEST_ROW);
    for (RowEvent event : events) {
      String table = layout.tableOf(event.id());
      layout.writeTuple(event, tuple.clear());
      RowChecksum expected =
          event.isDelete() ? RowChecksum.EMPTY : RowChecksum.EMPTY.plus(table, tuple.flip());
      String row = "(select * from " + table + " where id = " + event.id() + ")";
      if (!add(RowChecksum.EMPTY, table, row).equals(expected)) {
        return false;
      }
    }
    return true;
  }

  /** The rows and indexes of one snapshot. No commit that made them is after the activity's. */
  record Snapshot(Activity activity, RowChecksum checksum) {}

  Snapshot snapshot() throws SQLException {
    execute("begin isolation level repeatable read");
    try {
      return new Snapshot(activity(), checksum(layout));
    } finally {
      execute("rollback");
    }
  }

  RowChecksum checksum(TableLayout tables) throws SQLException {
    RowChecksum sum = RowChecksum.EMPTY;
    for (String table : tables.tables) {
      sum = add(sum, table, table);
    }
    return sum;
  }

  private RowChecksum add(RowChecksum before, String table, String rows) throws SQLException {
    CopyOut copy =
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyOut("copy " + rows + " to stdout (format binary)");
    RowChecksum sum = before;
    int skipped = COPY_HEADER_BYTES;
    for (byte[] row = copy.readFromCopy(); row != null; row = copy.readFromCopy()) {
      boolean trailer = row[skipped] == -1;
      if (!trailer) {
        sum = sum.plus(table, ByteBuffer.wrap(row, skipped, row.length - skipped));
      }
      skipped = 0;
    }
    return sum;
  }

  double queryNumber(String query) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(query)) {
      row.next();
      return row.getDouble(1);
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
    try (Connection other = database.server().connectAsSuperuser("postgres");
        Statement statement = other.createStatement()) {
      statement.execute("drop database " + database.name() + " with (force)");
    }
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
