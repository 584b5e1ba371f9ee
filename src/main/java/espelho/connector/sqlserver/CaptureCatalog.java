package espelho.connector.sqlserver;

import espelho.model.Lsn;
import espelho.model.SourceTable;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The mapped tables that have change data capture enabled, as read at one moment. Both maps are
 * keyed by the table's name in the pipeline file.
 *
 * @param instancesByTable one or two capture instances for each table, the older first
 */
public record CaptureCatalog(
    Map<TableName, SourceTable> tables, Map<TableName, List<CaptureInstance>> instancesByTable) {
  public static final CaptureCatalog EMPTY = new CaptureCatalog(Map.of(), Map.of());

  public Optional<SourceTable> table(TableName mapped) {
    return Optional.ofNullable(tables.get(mapped));
  }

  public List<CaptureInstance> instances(TableName mapped) {
    return instancesByTable.getOrDefault(mapped, List.of());
  }

  /** The start LSNs of one table's capture instances. */
  public Stream<Lsn> starts(TableName mapped) {
    return instances(mapped).stream().flatMap(instance -> Stream.ofNullable(instance.start()));
  }

  /** The start LSNs of all capture instances. */
  public Stream<Lsn> starts() {
    return tables.keySet().stream().flatMap(this::starts);
  }
}
