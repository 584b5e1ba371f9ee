package espelho.lab.bench;

import espelho.lab.postgres.TestDatabase;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.util.PGBinaryObject;
import org.postgresql.util.PGobject;

/**
 * The upper bound for one connection and one table: the whole backlog is deduplicated, sorted and
 * encoded before the clock starts, and written in one transaction. It also knows which rows are
 * new, and copies those. For the others, {@code UPDATE} is as fast as {@code MERGE}, and faster
 * than {@code ON CONFLICT}.
 */
final class SingleConnectionContender implements BenchContender {
  private static final TableLayout LAYOUT = TableLayout.ORDERS;
  private static final int BATCH_ROWS = 10_000;
  private static final byte[] COPY_HEADER =
      "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(StandardCharsets.ISO_8859_1);
  private static final String DELETE = "delete from orders where id = any (?::int8[])";
  private static final String UPDATE =
      "update orders set %s from (select %s) changed where orders.id = changed.id"
          .formatted(
              LAYOUT.assignmentsFrom("changed"),
              LAYOUT.eachColumn(
                  column -> "unnest(?::" + column.type().postgres + "[]) as " + column.name()));

  private final BenchTarget target;
  private final Connection connection;
  private final ByteBuffer buffer = ByteBuffer.allocate(8 << 20);

  SingleConnectionContender(BenchServers servers) throws SQLException {
    target = new BenchTarget(servers.postgres(), LAYOUT);
    TestDatabase database = target.database();
    String binary = "BOOL_ARRAY,NUMERIC_ARRAY,DATE_ARRAY,TIMESTAMPTZ_ARRAY,UUID_ARRAY";
    connection =
        DriverManager.getConnection(
            database.jdbcUrl()
                + "?prepareThreshold=0&options=-c%20random_page_cost=1.1&binaryTransferEnable="
                + binary,
            database.user(),
            database.password());
    try (Statement statement = connection.createStatement()) {
      // Each batch is a narrow range of keys, which a join over the whole table would not exploit.
      statement.execute("set enable_hashjoin = off; set enable_mergejoin = off; set jit = off");
    }
    connection.setAutoCommit(false);
  }

  @Override
  public Start prepare(Iterable<RowEvent> events) {
    SortedMap<Integer, RowEvent> byKey = new TreeMap<>();
    BitSet isNew = new BitSet();
    for (RowEvent event : events) {
      if (byKey.put(event.id(), event) == null && (event.op() == 'r' || event.op() == 'c')) {
        isNew.set(event.id());
      }
    }
    List<RowEvent> deleted = new ArrayList<>();
    List<RowEvent> updated = new ArrayList<>();
    List<RowEvent> created = new ArrayList<>();
    for (RowEvent event : byKey.values()) {
      if (!isNew.get(event.id())) {
        (event.isDelete() ? deleted : updated).add(event);
      } else if (!event.isDelete()) {
        created.add(event);
      }
    }
    List<Start> writes = new ArrayList<>();
    batches(deleted)
        .forEach(batch -> writes.add(statement(DELETE, LAYOUT.columns.subList(0, 1), batch)));
    batches(updated).forEach(batch -> writes.add(statement(UPDATE, LAYOUT.columns, batch)));
    writes.add(copy(created));
    return () -> {
      for (Start write : writes) {
        write.run();
      }
      connection.commit();
    };
  }

  private Start copy(List<RowEvent> rows) {
    List<byte[]> parts = new ArrayList<>(List.of(COPY_HEADER));
    for (List<RowEvent> batch : batches(rows)) {
      batch.forEach(row -> LAYOUT.writeTuple(row, buffer));
      parts.add(drainBuffer());
    }
    return () -> {
      CopyIn copy =
          connection
              .unwrap(PGConnection.class)
              .getCopyAPI()
              .copyIn("copy orders from stdin (format binary)");
      for (byte[] part : parts) {
        copy.writeToCopy(part, 0, part.length);
      }
      copy.endCopy();
    };
  }

  private Start statement(String sql, List<BenchColumn> columns, List<RowEvent> batch) {
    List<Object[]> rows = batch.stream().map(LAYOUT::values).toList();
    List<PGobject> arrays = new ArrayList<>();
    for (BenchColumn column : columns) {
      buffer.putInt(1).putInt(0).putInt(column.type().oid).putInt(rows.size()).putInt(1);
      rows.forEach(row -> column.writeBinary(row[arrays.size()], buffer));
      arrays.add(new BinaryArray(column.type(), drainBuffer()));
    }
    return () -> {
      try (PreparedStatement statement = connection.prepareStatement(sql)) {
        for (int at = 0; at < arrays.size(); at++) {
          statement.setObject(at + 1, arrays.get(at));
        }
        statement.execute();
      }
    };
  }

  private byte[] drainBuffer() {
    byte[] bytes = Arrays.copyOf(buffer.array(), buffer.position());
    buffer.clear();
    return bytes;
  }

  private static List<List<RowEvent>> batches(List<RowEvent> events) {
    List<List<RowEvent>> batches = new ArrayList<>();
    for (int from = 0; from < events.size(); from += BATCH_ROWS) {
      batches.add(events.subList(from, Math.min(events.size(), from + BATCH_ROWS)));
    }
    return batches;
  }

  @Override
  public String name() {
    return LIMIT;
  }

  @Override
  public BenchTarget target() {
    return target;
  }

  @Override
  public ProcessHandle client() {
    return ProcessHandle.current();
  }

  @Override
  public void requireRunning() {}

  @Override
  public void close() throws SQLException {
    connection.close();
    target.close();
  }

  private static final class BinaryArray extends PGobject implements PGBinaryObject {
    private static final long serialVersionUID = 1L;

    private byte[] bytes;

    BinaryArray(BenchColumn.Type element, byte[] bytes) {
      this.bytes = bytes;
      setType("_" + element.postgres);
    }

    @Override
    public void setByteValue(byte[] value, int offset) {
      bytes = Arrays.copyOfRange(value, offset, value.length);
    }

    @Override
    public int lengthInBytes() {
      return bytes.length;
    }

    @Override
    public void toBytes(byte[] destination, int offset) {
      System.arraycopy(bytes, 0, destination, offset, bytes.length);
    }

    @Override
    public boolean isNull() {
      return false;
    }
  }
}
