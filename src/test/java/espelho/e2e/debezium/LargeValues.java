package espelho.e2e.debezium;

import static espelho.e2e.debezium.ConnectorMode.CONNECT;
import static espelho.e2e.debezium.ConnectorMode.ISOSTRING;
import static espelho.e2e.debezium.ConnectorMode.STRUCTURED;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The SQL for a table whose values are all stored out of line, and seldom change. */
final class LargeValues {
  /** {@code value} is an aggregate over 300 numbers {@code n}, and their hashes {@code word}. */
  private record Column(String name, String type, String value) {}

  private static final List<Column> ALL =
      List.of(
          new Column("a_text", "text", "string_agg(word, ' ')"),
          new Column("a_varchar", "varchar", "string_agg(word, '')"),
          new Column("a_citext", "citext", "string_agg(word, 'X')"),
          new Column("a_bytea", "bytea", "decode(string_agg(word, ''), 'hex')"),
          new Column("a_json", "json", "json_agg(word)"),
          new Column("a_jsonb", "jsonb", "jsonb_agg(word)"),
          new Column("an_xml", "xml", "xmlagg(xmlelement(name a, word))"),
          new Column("an_hstore", "hstore", "hstore(array_agg(word), array_agg(word))"),
          new Column("a_tsvector", "tsvector", "array_to_tsvector(array_agg(word))"),
          new Column("a_geometry", "geometry", "st_makeline(st_point(n, n))"),
          new Column("texts", "text[]", "array_agg(word)"),
          new Column("ints", "int[]", "array_agg(n)"),
          new Column("bigints", "bigint[]", "array_agg(n)"),
          new Column("uuids", "uuid[]", "array_agg(word::uuid)"),
          new Column("jsonbs", "jsonb[]", "array_agg(to_jsonb(n))"),
          new Column("byteas", "bytea[]", "array_agg(decode(word, 'hex'))"),
          new Column("dates", "date[]", "array_agg(date '2026-01-01' + n)"),
          new Column("timestamps", "timestamp[]", "array_agg(date '2026-01-01' + n)"),
          new Column("doubles", "float8[]", "array_agg(n)"),
          new Column("numerics", "numeric[]", "array_agg(n + 0.5)"));

  private final List<Column> columns;

  private LargeValues(List<Column> columns) {
    this.columns = columns;
  }

  static LargeValues all() {
    return new LargeValues(ALL);
  }

  /** Without the types for which the connector sends NULL in place of its placeholder. */
  static LargeValues withPlaceholders(ConnectorMode mode) {
    List<String> lost = new ArrayList<>(List.of("a_geometry", "timestamps", "doubles", "numerics"));
    if (mode.binary.startsWith("base64")) {
      lost.add("a_bytea");
    }
    if (!mode.binary.equals("bytes")) {
      lost.add("byteas");
    }
    if (Set.of(CONNECT, ISOSTRING, STRUCTURED).contains(mode)) {
      lost.add("dates");
    }
    return new LargeValues(ALL.stream().filter(column -> !lost.contains(column.name())).toList());
  }

  String columns() {
    return columns.stream()
        .map(column -> column.name() + " " + column.type())
        .collect(joining(", ", "id int not null, version int, ", ""));
  }

  String beforeSnapshot(String table) {
    // Compressed, a value might fit in its row after all.
    String uncompressed =
        columns.stream()
            .map(column -> ", alter " + column.name() + " set storage external")
            .collect(joining());
    return "alter table %s add primary key (id), set (toast_tuple_target = 128)%s;"
            .formatted(table, uncompressed)
        + insert(table, 1)
        + insert(table, 2);
  }

  String whileStreaming(String table) {
    return insert(table, 3)
        + """
        update %1$s set version = 2;
        update %1$s set a_text = reverse(a_text), a_jsonb = null where id = 2;
        update %1$s set version = 3 where id > 1;
        """
            .formatted(table);
  }

  private String insert(String table, int id) {
    return "insert into %s select %d, 1, %s from generate_series(1, 300) n, md5(n || '/%2$d') word;"
        .formatted(table, id, columns.stream().map(Column::value).collect(joining(", ")));
  }
}
