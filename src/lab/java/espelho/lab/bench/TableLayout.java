package espelho.lab.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.lab.bench.BenchColumn.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * The tables of a workload. All have the same columns, the first being the key; rows are assigned
 * to them round-robin by id.
 */
enum TableLayout {
  ORDERS(1, orders()),
  /** Orders, with four secondary indexes. */
  INDEXED_ORDERS(1, orders()),

  /** Orders, with the hash of {@link HashedMessages#COLUMN} in the target. */
  HASHED_ORDERS(1, orders()),
  /** A table like Orders, which streams while Orders is reloaded. */
  LIVE_ORDERS(List.of("live_orders"), orders()),
  MANY_TABLES(200, orders()),
  WIDE(1, wide()),
  LARGE_VALUES(
      1, List.of(new BenchColumn("id", Type.KEY), new BenchColumn("body", Type.TEXT, 1_000_000)));

  static final String SOURCE_SCHEMA = "dbo";
  static final int LONGEST_ROW = 1 << 20;

  private static final Map<String, String> INDEXES =
      new TreeMap<>(
          Map.of(
              "orders_customer", "create index orders_customer on orders (customer)",
              "orders_status", "create index orders_status on orders (status, created_on)",
              "orders_updated_at", "create index orders_updated_at on orders (updated_at)",
              "orders_ref", "create unique index orders_ref on orders (ref)"));

  final List<String> tables;
  final List<BenchColumn> columns;

  TableLayout(int count, List<BenchColumn> columns) {
    this(
        IntStream.range(0, count).mapToObj(n -> count == 1 ? "orders" : "orders" + n).toList(),
        columns);
  }

  TableLayout(List<String> tables, List<BenchColumn> columns) {
    this.tables = tables;
    this.columns = columns;
  }

  String ddl() {
    return tables.stream()
        .map(
            table ->
                "create table %s (%s, primary key (id));"
                    .formatted(table, eachColumn(BenchColumn::definition)))
        .collect(Collectors.joining());
  }

  /** The statement that creates each secondary index, by the index's name. */
  Map<String, String> indexes() {
    return this == INDEXED_ORDERS ? INDEXES : Map.of();
  }

  String eachColumn(Function<BenchColumn, String> text) {
    return columns.stream().map(text).collect(Collectors.joining(", "));
  }

  /** The ON CONFLICT clause that makes an insert an upsert. */
  String onConflict() {
    return " on conflict (id) do update set " + assignmentsFrom("excluded");
  }

  /** The SET list that takes every column but the key from another relation. */
  String assignmentsFrom(String relation) {
    return columns.stream()
        .skip(1)
        .map(column -> column.name() + " = " + relation + "." + column.name())
        .collect(Collectors.joining(", "));
  }

  String tableOf(int id) {
    return tables.get(id % tables.size());
  }

  Object[] values(RowEvent event) {
    SplittableRandom random = new SplittableRandom(event.micros() * 1_000_003 + event.id());
    Object[] values = new Object[columns.size()];
    for (int at = 0; at < values.length; at++) {
      values[at] = columns.get(at).value(event, random);
    }
    return values;
  }

  /** One row of a binary COPY. */
  void writeTuple(RowEvent event, ByteBuffer out) {
    Object[] values = values(event);
    out.putShort((short) values.length);
    for (int at = 0; at < values.length; at++) {
      BenchColumn column = columns.get(at);
      boolean hashed = this == HASHED_ORDERS && column.name().equals(HashedMessages.COLUMN);
      column.writeBinary(hashed ? HashedMessages.hash((String) values[at]) : values[at], out);
    }
  }

  ProducerRecord<byte[], byte[]> message(String topic, RowEvent event) {
    var message =
        new ProducerRecord<>(topic, messageKey(event), event.isDelete() ? null : json(event));
    message
        .headers()
        .add("op", new byte[] {(byte) event.op()})
        .add("schema", SOURCE_SCHEMA.getBytes(UTF_8))
        .add("table", tableOf(event.id()).getBytes(UTF_8));
    return message;
  }

  static byte[] messageKey(RowEvent event) {
    return ("{\"id\":" + event.id() + "}").getBytes(UTF_8);
  }

  private byte[] json(RowEvent event) {
    Object[] values = values(event);
    StringBuilder json = new StringBuilder(32 * values.length);
    for (int at = 0; at < values.length; at++) {
      columns.get(at).writeJson(values[at], json.append(at == 0 ? '{' : ','));
    }
    return json.append('}').toString().getBytes(UTF_8);
  }

  private static List<BenchColumn> orders() {
    return List.of(
        new BenchColumn("id", Type.KEY),
        new BenchColumn("customer", Type.TEXT, 18),
        new BenchColumn("total", Type.AMOUNT),
        new BenchColumn("qty", Type.COUNT),
        new BenchColumn("status", Type.TEXT, 7),
        new BenchColumn("note", Type.TEXT, 52),
        new BenchColumn("paid", Type.FLAG),
        new BenchColumn("created_on", Type.DATE),
        new BenchColumn("updated_at", Type.TIMESTAMP),
        new BenchColumn("ref", Type.GUID));
  }

  private static List<BenchColumn> wide() {
    List<BenchColumn> narrow = orders();
    List<BenchColumn> columns = new ArrayList<>(narrow.subList(0, 1));
    for (int n = 0; columns.size() < 100; n++) {
      BenchColumn like = narrow.get(1 + n % (narrow.size() - 1));
      columns.add(new BenchColumn(like.name() + n, like.type(), like.length()));
    }
    return columns;
  }
}
