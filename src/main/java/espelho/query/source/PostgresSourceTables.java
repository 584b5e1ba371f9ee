package espelho.query.source;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** Reads a PostgreSQL source's tables from its catalog, for query sources and for the tools. */
public final class PostgresSourceTables {
  private static final String BUILT_IN_TYPES =
      """
      select t.name, t.modifier, pg_catalog.format_type(p.oid, nullif(t.modifier, -1))
      from unnest(?::text[], ?::int4[]) t (name, modifier)
      join pg_catalog.pg_type p on p.typname::text = t.name and p.typnamespace = 'pg_catalog'::regnamespace
      """;

  /** A source table, with the catalog entry that it was derived from. */
  public record Entry(SourceTable table, CatalogTable relation) {}

  private record SizedType(String name, int modifier) {}

  private PostgresSourceTables() {}

  /** The tables and views that exist, by their mapped names. The rest are reported as problems. */
  public static Map<TableName, Entry> read(
      PostgresSession session, List<TableName> mapped, CheckFindings findings) throws SQLException {
    return PostgresCatalog.read(
        session,
        catalog -> {
          List<TableName> all = new ArrayList<>();
          for (String schema : catalog.schemas()) {
            catalog.relations(schema).forEach(name -> all.add(new TableName(schema, name)));
          }
          Map<TableName, TableName> exactNames = new LinkedHashMap<>();
          for (TableName name : mapped) {
            List<TableName> found = SourceTable.matchingInPostgres(name, all);
            if (found.size() == 1) {
              exactNames.put(name, found.get(0));
            } else {
              MissingTableError.report(name, all, findings);
            }
          }
          Map<TableName, CatalogTable> relations = catalog.describe(exactNames.values());
          Map<SizedType, String> types = builtInTypes(session, relations.values());
          Map<TableName, Entry> entries = new LinkedHashMap<>();
          for (Map.Entry<TableName, TableName> name : exactNames.entrySet()) {
            CatalogTable relation = requireNonNull(relations.get(name.getValue()));
            entries.put(name.getKey(), new Entry(table(relation, types), relation));
          }
          return entries;
        });
  }

  /** The columns of each valid, unfiltered unique index that has no expression. */
  public static List<List<SourceColumn>> uniqueIndexes(
      CatalogTable relation, List<SourceColumn> columns) {
    Map<Long, SourceColumn> byId = new HashMap<>();
    columns.forEach(column -> byId.put((long) column.id(), column));
    return relation.indexes().stream()
        .filter(index -> index.valid() && !index.partial())
        .filter(index -> byId.keySet().containsAll(index.ordinals()))
        .map(index -> index.ordinals().stream().map(byId::get).toList())
        .toList();
  }

  private static SourceTable table(CatalogTable relation, Map<SizedType, String> types) {
    List<SourceColumn> columns =
        relation.targetColumns().stream().map(column -> column(column, types)).toList();
    // An index does not cover the rows of inheriting tables.
    List<List<SourceColumn>> keys =
        relation.hasInheritors() ? List.of() : uniqueIndexes(relation, columns);
    return new SourceTable(
        relation.name(), (int) relation.oid(), columns, keys, List.of(), 0, relation.kind() == 'p');
  }

  private static SourceColumn column(TargetColumn column, Map<SizedType, String> types) {
    String type = PostgresArrays.typeName(column.type());
    SourceTypeCategory kind =
        switch (type) {
          case "int2", "int4", "int8" -> SourceTypeCategory.INTEGER;
          case "numeric" -> SourceTypeCategory.DECIMAL;
          case "date" -> SourceTypeCategory.DATE;
          case "timestamp" -> SourceTypeCategory.TIMESTAMP;
          case "timestamptz" -> SourceTypeCategory.INSTANT;
          case "text", "varchar", "bpchar", "uuid" -> SourceTypeCategory.TEXT;
          case "float4", "float8" -> SourceTypeCategory.FLOAT;
          case "bool" -> SourceTypeCategory.BOOLEAN;
          default -> SourceTypeCategory.OTHER;
        };
    String ddl = ddlType(column.type(), types);
    return new SourceColumn(
        column.ordinal(),
        column.name(),
        type,
        kind,
        ddl,
        0,
        0,
        0,
        null,
        !column.notNull(),
        false,
        0);
  }

  /** The target may lack user-defined types: a domain becomes its base type, and any other text. */
  private static String ddlType(ColumnType type, Map<SizedType, String> types) {
    if (type.element() != null) {
      return ddlType(type.element(), types) + "[]";
    }
    // Formatted without a length, these two types would be declared with a length of one.
    return type.modifier() < 0 && type.name().matches("bpchar|bit")
        ? type.name().replace("bit", "varbit")
        : types.getOrDefault(new SizedType(type.name(), type.modifier()), "text");
  }

  /** The DDL of each built-in type that the tables use, in one statement. */
  private static Map<SizedType, String> builtInTypes(
      PostgresSession session, Collection<CatalogTable> relations) throws SQLException {
    List<SizedType> used =
        relations.stream()
            .flatMap(relation -> relation.targetColumns().stream())
            .flatMap(column -> Stream.iterate(column.type(), Objects::nonNull, ColumnType::element))
            .map(type -> new SizedType(type.name(), type.modifier()))
            .distinct()
            .toList();
    Map<SizedType, String> types = new HashMap<>();
    session
        .query(
            BUILT_IN_TYPES,
            row -> Map.entry(new SizedType(row.getString(1), row.getInt(2)), row.getString(3)),
            used.stream().map(SizedType::name).toArray(String[]::new),
            used.stream().mapToInt(SizedType::modifier).toArray())
        .forEach(type -> types.put(type.getKey(), type.getValue()));
    return types;
  }
}
