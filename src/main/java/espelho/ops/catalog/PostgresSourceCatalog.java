package espelho.ops.catalog;

import espelho.config.PostgresSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.catalog.TableBinder;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.ColumnNameRules;
import espelho.model.ColumnType;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import espelho.query.source.SourceUrl;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Inspects a PostgreSQL query source for {@code init} and {@code cutover}.
 */
final class PostgresSourceCatalog implements SourceCatalog {
  /**
   * Leaves out partitions, whose rows are read through their parent.
   */
  private static final String TABLES =
      """
      select n.nspname, c.relname from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
      where c.relkind in ('r', 'p') and not c.relispartition and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
        and pg_catalog.has_schema_privilege(n.oid, 'USAGE') and pg_catalog.has_table_privilege(c.oid, 'SELECT')
      """;

  private static final String TYPE =
      """
      select pg_catalog.format_type(oid, nullif(?, -1)) from pg_catalog.pg_type
      where typname = ? and typnamespace = 'pg_catalog'::pg_catalog.regnamespace
      """;

  private final SessionFactory sessions;
  private final Map<List<Object>, String> types = new HashMap<>();

  PostgresSourceCatalog(PostgresSettings settings) {
    sessions = new SessionFactory(settings);
  }

  @Override
  public String defaultSchema() {
    return "public";
  }

  @Override
  public List<TableName> tables() {
    return ask(
        session -> session.query(TABLES, row -> new TableName(row.getString(1), row.getString(2))));
  }

  @Override
  public Map<TableName, Outline> describe(List<TableName> written) {
    return ask(
        session -> {
          Map<TableName, Outline> outlines = new LinkedHashMap<>();
          for (Map.Entry<TableName, CatalogTable> found : find(session, written).entrySet()) {
            CatalogTable table = found.getValue();
            List<Attribute> columns = new ArrayList<>();
            for (TargetColumn column : table.targetColumns()) {
              columns.add(
                  new Attribute(
                      column.name(), type(session, column.type()), column.notNull(), null, false));
            }
            outlines.put(found.getKey(), new Outline(table.name(), columns, key(table)));
          }
          return outlines;
        });
  }

  /**
   * The target may lack the source's own types, so a domain gives its base type, and any other
   * gives text.
   */
  private String type(PostgresSession session, ColumnType type) throws SQLException {
    if (type.element() != null) {
      return type(session, type.element()) + "[]";
    }
    List<Object> kind = List.of(type.modifier(), type.name());
    if (!types.containsKey(kind)) {
      types.put(
          kind,
          session.query(TYPE, row -> row.getString(1), kind.toArray()).stream()
              .findAny()
              .orElse("text"));
    }
    // Without a length, these two names would mean a length of one.
    return type.modifier() < 0 && type.name().matches("bpchar|bit")
        ? type.name().replace("bit", "varbit")
        : Objects.requireNonNull(types.get(kind));
  }

  private static List<String> key(CatalogTable table) {
    Map<Long, TargetColumn> usable = new HashMap<>();
    table.targetColumns().stream()
        .filter(
            column ->
                column.notNull()
                    && !Set.of(WireType.LITERAL, WireType.JSON, WireType.JSONB)
                        .contains(column.type().wireType()))
        .forEach(column -> usable.put((long) column.ordinal(), column));
    return table.indexes().stream()
        .filter(
            index ->
                index.valid() && !index.partial() && usable.keySet().containsAll(index.ordinals()))
        .findFirst()
        .map(index -> index.ordinals().stream().map(usable::get).map(TargetColumn::name).toList())
        .orElse(List.of());
  }

  @Override
  public Map<TableName, Map<String, Counter>> counters(List<TableName> written, Findings findings) {
    return ask(
        session -> {
          Map<TableName, CatalogTable> tables = find(session, written);
          List<ColumnSequence> sequences = ColumnSequence.of(session, tables.values());
          Map<TableName, Map<String, Counter>> counters = new HashMap<>();
          tables.forEach(
              (name, table) ->
                  sequences.stream()
                      .filter(sequence -> sequence.table().equals(table.name()))
                      .forEach(
                          sequence -> {
                            counters
                                .computeIfAbsent(name, none -> new HashMap<>())
                                .put(
                                    sequence.column(),
                                    new Counter(
                                        sequence.increment(), sequence.last(), sequence.name()));
                            if (!sequence.readable()) {
                              findings.warning(
                                  "The source's user may not read the sequence that numbers "
                                      + sequence.column()
                                      + " of "
                                      + name
                                      + ".",
                                  "To take that into account, run at the source: GRANT SELECT ON SEQUENCE "
                                      + SqlNames.quote(sequence.name())
                                      + " TO <user>;");
                            }
                          }));
          return counters;
        });
  }

  private static Map<TableName, CatalogTable> find(PostgresSession session, List<TableName> written)
      throws SQLException {
    return PostgresCatalog.read(
        session,
        catalog -> {
          Map<TableName, TableName> exact = new LinkedHashMap<>();
          for (TableName name : written) {
            new TableBinder(new Findings())
                .findTable(new TableMapping(name, List.of(), name, ColumnNameRules.AS_IS), catalog)
                .ifPresent(found -> exact.put(name, found));
          }
          Map<TableName, CatalogTable> described = catalog.describe(exact.values());
          Map<TableName, CatalogTable> tables = new LinkedHashMap<>();
          exact.forEach(
              (name, found) -> tables.put(name, Objects.requireNonNull(described.get(found))));
          return tables;
        });
  }

  private interface Question<T> {
    T of(PostgresSession session) throws SQLException;
  }

  private <T> T ask(Question<T> question) {
    try (PostgresSession session = sessions.open("espelho tools")) {
      return question.of(session);
    } catch (SQLException e) {
      throw SourceUrl.reworded(PostgresErrors.explain(e, "reading the source's catalogue"));
    } catch (EspelhoException e) {
      throw SourceUrl.reworded(e);
    }
  }

  @Override
  public void close() {
    sessions.abort();
  }
}
