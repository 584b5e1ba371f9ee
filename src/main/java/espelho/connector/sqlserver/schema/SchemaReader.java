package espelho.connector.sqlserver.schema;

import static java.util.Objects.requireNonNullElse;

import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.schema.SourceSchema.DescriptionTarget;
import espelho.connector.sqlserver.schema.SourceSchema.SourceModule;
import espelho.connector.sqlserver.schema.TableObjects.Feature;
import espelho.connector.sqlserver.schema.TableObjects.IndexKey;
import espelho.connector.sqlserver.schema.TableObjects.Trust;
import espelho.model.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntFunction;

/** Reads a {@link SourceSchema} in a fixed number of statements, however large it is. */
public record SchemaReader(SqlServerSession session) {
  /** By the codes of {@code sys.foreign_keys}. */
  private static final List<String> ACTIONS =
      List.of("NO ACTION", "CASCADE", "SET NULL", "SET DEFAULT");

  /** The constraints, which are read with their tables, and SQL Server's internal tables. */
  private static final Set<String> TABLE_PARTS = Set.of("PK", "UQ", "F", "C", "IT");

  private static final int SYSTEM_VERSIONED = 2;

  private record IndexId(int table, int index) {}

  /** The result is complete only if {@link DefinitionAccess} finds no obstacle. */
  public SourceSchema read() throws SQLException {
    Map<Integer, TableObjects> tables = new HashMap<>();
    IntFunction<TableObjects> of = id -> tables.computeIfAbsent(id, absent -> new TableObjects());
    Map<Integer, TableName> userTables = new LinkedHashMap<>();
    List<SourceModule> modules = new ArrayList<>();
    SchemaQueries.OBJECTS.forEach(
        session,
        row -> {
          int id = row.getInt(1);
          TableName name = new TableName(row.getString(2), row.getString(3));
          String type = row.getString(4).strip();
          boolean defaultConstraint = type.equals("D") && row.getInt(5) != 0;
          if (type.equals("U")) {
            userTables.put(id, name);
          } else if (!TABLE_PARTS.contains(type) && !defaultConstraint) {
            modules.add(new SourceModule(id, name.toString(), type));
          }
          if (row.getInt(6) == SYSTEM_VERSIONED) {
            of.apply(id).features().add(Feature.SYSTEM_VERSIONING);
          }
          if (row.getInt(7) == 1) {
            of.apply(id).features().add(Feature.MEMORY_OPTIMIZED);
          }
        });
    SchemaQueries.DDL_TRIGGERS.forEach(
        session, row -> modules.add(new SourceModule(row.getInt(1), row.getString(2), "TR")));
    readColumnObjects(of);
    readConstraints(of);
    readIndexes(of);
    Set<String> containers = new TreeSet<>();
    Map<DescriptionTarget, String> descriptions = descriptions(containers);
    return SchemaQueries.DATABASE
        .list(
            session,
            row ->
                new SourceSchema(
                    row.getString(1),
                    ZoneOffset.ofTotalSeconds(row.getInt(2) * 60),
                    userTables,
                    tables,
                    modules,
                    descriptions,
                    containers))
        .get(0);
  }

  private void readColumnObjects(IntFunction<TableObjects> of) throws SQLException {
    Set<Integer> constraints = new HashSet<>();
    SchemaQueries.DEFAULTS.forEach(
        session,
        row -> {
          constraints.add(row.getInt(2));
          of.apply(row.getInt(1))
              .defaults()
              .add(
                  new TableObjects.ColumnDefault(
                      row.getInt(2), row.getString(3), row.getInt(4), definition(row, 5)));
        });
    SchemaQueries.BOUND_OBJECTS.forEach(
        session,
        row -> {
          for (int id : List.of(row.getInt(3), row.getInt(4))) {
            if (id != 0 && !constraints.contains(id)) {
              of.apply(row.getInt(1))
                  .boundObjects()
                  .add(new TableObjects.BoundObject(row.getInt(2), id));
            }
          }
        });
    SchemaQueries.PERIOD_COLUMNS.forEach(
        session, row -> of.apply(row.getInt(1)).periodColumns().add(row.getInt(2)));
    SchemaQueries.COMPUTED_COLUMNS.forEach(
        session,
        row ->
            of.apply(row.getInt(1))
                .computedColumns()
                .add(
                    new TableObjects.ComputedColumn(
                        row.getInt(2), definition(row, 3), row.getBoolean(4))));
  }

  private void readConstraints(IntFunction<TableObjects> of) throws SQLException {
    SchemaQueries.CHECKS.forEach(
        session,
        row ->
            of.apply(row.getInt(1))
                .checks()
                .add(
                    new TableObjects.Check(
                        row.getInt(2), row.getString(3), definition(row, 6), trust(row))));
    Map<Integer, List<Integer>> columns = new HashMap<>();
    Map<Integer, List<Integer>> referenced = new HashMap<>();
    SchemaQueries.FOREIGN_KEY_COLUMNS.forEach(
        session,
        row -> {
          listOf(columns, row.getInt(1)).add(row.getInt(2));
          listOf(referenced, row.getInt(1)).add(row.getInt(3));
        });
    SchemaQueries.FOREIGN_KEYS.forEach(
        session,
        row ->
            of.apply(row.getInt(1))
                .foreignKeys()
                .add(
                    new TableObjects.ForeignKey(
                        row.getInt(2),
                        row.getString(3),
                        listOf(columns, row.getInt(2)),
                        row.getInt(6),
                        listOf(referenced, row.getInt(2)),
                        ACTIONS.get(row.getInt(7)),
                        ACTIONS.get(row.getInt(8)),
                        trust(row))));
  }

  private void readIndexes(IntFunction<TableObjects> of) throws SQLException {
    Map<IndexId, List<IndexKey>> keys = new HashMap<>();
    Map<IndexId, List<Integer>> included = new HashMap<>();
    SchemaQueries.INDEX_COLUMNS.forEach(
        session,
        row -> {
          IndexId id = new IndexId(row.getInt(1), row.getInt(2));
          if (row.getBoolean(5)) {
            listOf(included, id).add(row.getInt(3));
          } else {
            listOf(keys, id).add(new IndexKey(row.getInt(3), row.getBoolean(4)));
          }
        });
    SchemaQueries.INDEXES.forEach(
        session,
        row -> {
          IndexId id = new IndexId(row.getInt(1), row.getInt(2));
          of.apply(id.table)
              .indexes()
              .add(
                  new TableObjects.Index(
                      id.index,
                      row.getString(3),
                      row.getInt(4),
                      row.getBoolean(5),
                      row.getBoolean(6),
                      row.getInt(7),
                      row.getBoolean(8),
                      row.getBoolean(9),
                      row.getBoolean(10) ? definition(row, 11) : null,
                      listOf(keys, id),
                      listOf(included, id)));
        });
    SchemaQueries.FULL_TEXT_INDEXES.forEach(
        session, row -> of.apply(row.getInt(1)).features().add(Feature.FULL_TEXT_INDEX));
  }

  private Map<DescriptionTarget, String> descriptions(Set<String> containers) throws SQLException {
    Map<DescriptionTarget, String> found = new HashMap<>();
    SchemaQueries.DESCRIPTIONS.forEach(
        session,
        row -> {
          // PostgreSQL stores neither a NUL nor an empty comment.
          String text = requireNonNullElse(row.getString(4), "").replace("\0", "");
          if (row.getString(5) != null) {
            containers.add(row.getString(5));
          } else if (!text.isEmpty()) {
            found.put(new DescriptionTarget(row.getInt(1), row.getInt(2), row.getInt(3)), text);
          }
        });
    return found;
  }

  /** A hidden definition is NULL. It becomes empty, which no translation accepts. */
  private static String definition(ResultSet row, int column) throws SQLException {
    return requireNonNullElse(row.getString(column), "");
  }

  private static Trust trust(ResultSet row) throws SQLException {
    if (row.getBoolean(4)) {
      return Trust.DISABLED;
    }
    return row.getBoolean(5) ? Trust.UNTRUSTED : Trust.TRUSTED;
  }

  private static <K, V> List<V> listOf(Map<K, List<V>> lists, K key) {
    return lists.computeIfAbsent(key, absent -> new ArrayList<>());
  }
}
