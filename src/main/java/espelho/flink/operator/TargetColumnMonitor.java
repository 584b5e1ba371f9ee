package espelho.flink.operator;

import espelho.commit.CommitProtocol;
import espelho.commit.CommittableBuilder;
import espelho.model.EspelhoException;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.state.directory.BindingsFile;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Notices when rows were encoded for other columns than their table has now.
 *
 * <p>It looks before the checkpoint that holds such rows can complete, and fails that checkpoint.
 * Flink then reads those rows again, with the new columns, so not one of their values is missed.
 */
final class TargetColumnMonitor {

  private final BindingsFile file;
  private final List<TableBinding> inUse;
  private final Set<TableName> withRows = new HashSet<>();

  TargetColumnMonitor(BindingsFile file) {
    this.file = file;
    inUse = file.read();
  }

  /** Notes a table that has rows or dead letters in the next checkpoint. */
  void saw(TableName source) {
    withRows.add(source);
  }

  void check(CommittableBuilder arrived, CommitProtocol protocol) {
    Map<TableName, Set<SourceEvent.NewColumn>> lacking = arrived.tablesLackingColumns();
    Map<TableName, Set<SourceEvent.NewColumn>> suspects = new HashMap<>(lacking);
    inUse.stream()
        .map(TableBinding::source)
        .filter(withRows::contains)
        .forEach(source -> suspects.putIfAbsent(source, Set.of()));
    withRows.clear();
    if (suspects.isEmpty()) {
      return;
    }
    Map<TableName, List<TargetColumn>> columns = protocol.columnsAfterAdding(suspects);
    List<TableBinding> now =
        inUse.stream()
            .map(
                table -> {
                  List<TargetColumn> found = columns.get(table.source());
                  if (found == null) {
                    return table;
                  }
                  return lacking.containsKey(table.source())
                      ? table.withColumns(found)
                      : table.withAlteredColumns(found);
                })
            .toList();
    rereadIfChanged(file, inUse, now);
  }

  /** Stores the new columns and fails as transient, unless the two lists of tables are equal. */
  static void rereadIfChanged(BindingsFile file, List<TableBinding> inUse, List<TableBinding> now) {
    String changed =
        IntStream.range(0, now.size())
            .filter(index -> !now.get(index).equals(inUse.get(index)))
            .mapToObj(index -> now.get(index).target().toString())
            .collect(Collectors.joining(", "));
    if (!changed.isEmpty()) {
      file.write(now);
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The columns of "
              + changed
              + " have changed, so the latest changes are read again with the new ones.");
    }
  }
}
