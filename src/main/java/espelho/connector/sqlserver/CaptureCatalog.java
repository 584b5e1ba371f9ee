package espelho.connector.sqlserver;

import espelho.model.Lsn;
import espelho.model.NameMatching;
import espelho.model.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The mapped tables that are under capture, at one moment.
 *
 * @param tables by their names in the pipeline file
 */
public record CaptureCatalog(Map<TableName, SourceTable> tables) {

  public Optional<SourceTable> table(TableName mapped) {
    return Optional.ofNullable(tables.get(mapped));
  }

  /** Where each capture instance begins. */
  public Stream<Lsn> starts() {
    return tables.values().stream().flatMap(SourceTable::starts);
  }

  /** The things that a name from the pipeline file could mean. */
  public static <T> List<T> matching(
      TableName written, Collection<T> things, Function<T, TableName> nameOf) {
    List<T> inSchema =
        NameMatching.matching(written.schema(), things, thing -> nameOf.apply(thing).schema());
    return NameMatching.matching(written.name(), inSchema, thing -> nameOf.apply(thing).name());
  }
}
