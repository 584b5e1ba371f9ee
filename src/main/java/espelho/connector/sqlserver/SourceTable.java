package espelho.connector.sqlserver;

import espelho.model.Lsn;
import espelho.model.TableName;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A table under change data capture.
 *
 * @param name spelled as in the catalogue
 * @param uniqueKeys the unfiltered unique indexes, a clustered one first
 * @param instances one or two, the older first
 */
public record SourceTable(
    TableName name,
    int objectId,
    List<SourceColumn> columns,
    List<List<SourceColumn>> uniqueKeys,
    List<CaptureInstance> instances,
    long estimatedRows,
    boolean partitioned) {

  public String quotedName() {
    return SqlServerSession.quote(name.schema()) + "." + SqlServerSession.quote(name.name());
  }

  /** Where each capture instance begins. */
  public Stream<Lsn> starts() {
    return instances.stream().flatMap(instance -> Stream.ofNullable(instance.start()));
  }

  public Optional<SourceColumn> column(int id) {
    return columns.stream().filter(column -> column.id() == id).findAny();
  }

  /** The columns that tell the table's rows apart, or none. */
  public List<SourceColumn> rowIdentity() {
    return uniqueKeys.stream()
        .filter(key -> key.stream().noneMatch(column -> column.nullable() || column.computed()))
        .findFirst()
        .orElse(List.of());
  }
}
