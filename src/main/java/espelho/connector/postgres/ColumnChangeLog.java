package espelho.connector.postgres;

import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs how the target's columns differ each time that a writer reads their definitions. */
final class ColumnChangeLog {
  private static final Logger LOG = LoggerFactory.getLogger(ColumnChangeLog.class);

  private final Map<TableName, List<TargetColumn>> known = new HashMap<>();

  void observe(TableBinding table, List<TargetColumn> columns) {
    Map<Integer, TargetColumn> before = new TreeMap<>();
    known.getOrDefault(table.target(), table.columns()).forEach(it -> before.put(it.ordinal(), it));
    known.put(table.target(), columns);
    for (TargetColumn column : columns) {
      TargetColumn was = before.remove(column.ordinal());
      if (was == null) {
        LOG.info("{} has the new column {}.", table.target(), describe(column));
      } else if (!describe(was).equals(describe(column))) {
        LOG.info(
            "In {}, the column {} is now {}.", table.target(), describe(was), describe(column));
      }
    }
    before
        .values()
        .forEach(it -> LOG.info("{} has lost the column {}.", table.target(), it.name()));
  }

  private static String describe(TargetColumn column) {
    return column.name() + " " + column.type().declared() + (column.notNull() ? " not null" : "");
  }
}
