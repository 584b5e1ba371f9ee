package espelho.postgres;

import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads table definitions from one snapshot, in a few queries however many tables there are. */
public final class Catalogue {
  /** Something done with a catalogue while its snapshot lasts. */
  public interface Reading<T> {
    T from(Catalogue catalogue) throws SQLException;
  }

  private record ColumnRow(CatalogueTable.Column column, Types.Type base) {}

  private final Session session;
  private final Map<String, Map<String, Long>> oids = new TreeMap<>();

  private Catalogue(Session session) throws SQLException {
    this.session = session;
    session.query(CatalogueSql.NAMES, this::remember);
  }

  public static <T> T read(Session session, Reading<T> reading) throws SQLException {
    return session.transaction(
        () -> {
          session.execute(
              "set transaction isolation level repeatable read, read only;"
                  + " set local search_path = pg_catalog");
          return reading.from(new Catalogue(session));
        });
  }

  public Set<String> schemas() {
    return oids.keySet();
  }

  /** The names of a schema's tables and views. */
  public Set<String> relations(String schema) {
    return oids.getOrDefault(schema, Map.of()).keySet();
  }

  /** Those of the exactly spelled names that exist. */
  public Map<TableName, CatalogueTable> describe(Collection<TableName> names) throws SQLException {
    long[] wanted = oids(names);
    Types types = new Types(session, wanted);
    var columns = byTable(CatalogueSql.COLUMNS, wanted, row -> column(row, types));
    var indexes = byTable(CatalogueSql.INDEXES, wanted, Catalogue::index);
    var foreignKeys = byTable(CatalogueSql.FOREIGN_KEYS, wanted, Catalogue::foreignKey);
    var triggers = byTable(CatalogueSql.TRIGGERS, wanted, Catalogue::trigger);
    Session.RowReader<CatalogueTable> reader =
        row -> {
          long oid = row.getLong("oid");
          return new CatalogueTable(
              oid,
              name(row),
              row.getString("relkind").charAt(0),
              row.getLong("fingerprint"),
              row.getBoolean("unlogged"),
              row.getBoolean("has_heirs"),
              row.getBoolean("row_security"),
              Rows.numbers(row, "ancestors"),
              Rows.texts(row, "partitions"),
              Rows.texts(row, "missing"),
              closedSchemas(row, columns.apply(oid)),
              row.getBoolean("row_security") ? Rows.texts(row, "restricted") : List.of(),
              Rows.texts(row, "rules"),
              columns.apply(oid).stream().map(ColumnRow::column).toList(),
              indexes.apply(oid),
              foreignKeys.apply(oid),
              triggers.apply(oid));
        };
    return session.query(CatalogueSql.TABLES, reader, wanted).stream()
        .collect(Collectors.toMap(CatalogueTable::name, table -> table));
  }

  long[] oids(Collection<TableName> names) {
    return names.stream()
        .flatMap(n -> Stream.ofNullable(oids.getOrDefault(n.schema(), Map.of()).get(n.name())))
        .mapToLong(Long::longValue)
        .toArray();
  }

  private String remember(ResultSet row) throws SQLException {
    String schema = row.getString("nspname");
    Map<String, Long> relations = oids.computeIfAbsent(schema, absent -> new TreeMap<>());
    if (row.getString("relname") != null) {
      relations.put(row.getString("relname"), row.getLong("oid"));
    }
    return schema;
  }

  private <T> Function<Long, List<T>> byTable(
      String sql, long[] tables, Session.RowReader<T> reader) throws SQLException {
    Map<Long, List<T>> found = new HashMap<>();
    session
        .query(sql, row -> Map.entry(row.getLong("root"), reader.read(row)), tables)
        .forEach(
            e -> found.computeIfAbsent(e.getKey(), oid -> new ArrayList<>()).add(e.getValue()));
    return oid -> found.getOrDefault(oid, List.of());
  }

  private static List<String> closedSchemas(ResultSet row, List<ColumnRow> columns)
      throws SQLException {
    Set<String> closed = new TreeSet<>();
    if (!row.getBoolean("usable")) {
      closed.add(row.getString("nspname"));
    }
    columns.stream()
        .map(ColumnRow::base)
        .filter(type -> !type.usable())
        .forEach(type -> closed.add(type.name().schema()));
    return List.copyOf(closed);
  }

  private static ColumnRow column(ResultSet row, Types types) throws SQLException {
    long type = row.getLong("atttypid");
    TargetColumn target =
        new TargetColumn(
            row.getInt("attnum"),
            row.getString("attname"),
            types.resolve(type, row.getInt("atttypmod"), row.getString("declared")),
            row.getBoolean("attnotnull")
                || types.chain(type).stream().anyMatch(Types.Type::notNull),
            row.getBoolean("has_default") || types.chain(type).get(0).hasDefault(),
            row.getBoolean("generated"));
    Types.Type base = types.base(type);
    return new ColumnRow(
        new CatalogueTable.Column(
            target,
            base.name(),
            row.getBoolean("fixed_identity"),
            row.getString("closed_sequence")),
        base);
  }

  private static CatalogueTable.UniqueIndex index(ResultSet row) throws SQLException {
    return new CatalogueTable.UniqueIndex(
        row.getString("relname"),
        Rows.numbers(row, "ordinals"),
        row.getBoolean("indisvalid"),
        row.getBoolean("partial"),
        row.getBoolean("is_deferrable"),
        row.getBoolean("plain_equality"),
        row.getBoolean("folds_oddly"));
  }

  private static CatalogueTable.ForeignKey foreignKey(ResultSet row) throws SQLException {
    return new CatalogueTable.ForeignKey(
        row.getString("conname"),
        name(row),
        Rows.numbers(row, "from_family"),
        row.getBoolean("incoming"));
  }

  private static CatalogueTable.Trigger trigger(ResultSet row) throws SQLException {
    return new CatalogueTable.Trigger(
        row.getString("tgname"),
        row.getString("tgenabled").charAt(0),
        row.getBoolean("before_row"));
  }

  private static TableName name(ResultSet row) throws SQLException {
    return new TableName(row.getString("nspname"), row.getString("relname"));
  }
}
