package espelho.model;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A table or view in a SQL Server or PostgreSQL source, as streams, query sources and tools see it.
 *
 * @param name exactly as in the catalog
 * @param uniqueKeys the columns of each unfiltered unique index, a clustered one first
 * @param chunkKey the key of the index along which SQL Server reads whole rows cheaply, if any
 * @param estimatedRows 0 if unknown
 */
public record SourceTable(
    TableName name,
    int objectId,
    List<SourceColumn> columns,
    List<List<SourceColumn>> uniqueKeys,
    List<KeyColumn> chunkKey,
    long estimatedRows,
    boolean partitioned) {
  /** A column of an index's key. */
  public record KeyColumn(SourceColumn column, boolean descending) {}

  /** The candidates that a table name from the pipeline file could refer to. */
  public static <T> List<T> matching(
      TableName written, Collection<T> candidates, Function<T, TableName> nameOf) {
    List<T> inSchema =
        IdentifierNames.matching(written.schema(), candidates, it -> nameOf.apply(it).schema());
    return IdentifierNames.matching(written.name(), inSchema, it -> nameOf.apply(it).name());
  }

  /** The same for a PostgreSQL source, which cuts long names. */
  public static List<TableName> matchingInPostgres(
      TableName written, Collection<TableName> candidates) {
    return IdentifierNames.matchingInPostgres(
        written.name(),
        IdentifierNames.matchingInPostgres(written.schema(), candidates, TableName::schema),
        TableName::name);
  }

  public List<String> columnNames() {
    return columns.stream().map(SourceColumn::name).toList();
  }

  public Optional<SourceColumn> column(int id) {
    return columns.stream().filter(column -> column.id() == id).findAny();
  }

  /** The column that a name from the pipeline file refers to; empty if none or several match. */
  public Optional<SourceColumn> column(String written) {
    List<SourceColumn> found =
        IdentifierNames.matchingInPostgres(written, columns, SourceColumn::name);
    return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
  }

  /** The first unique key without nullable or computed columns, or an empty list. */
  public List<SourceColumn> rowIdentity() {
    return rowIdentities().findFirst().orElse(List.of());
  }

  /** Every such key. */
  public Stream<List<SourceColumn>> rowIdentities() {
    return uniqueKeys.stream()
        .filter(key -> key.stream().noneMatch(column -> column.nullable() || column.computed()));
  }
}
