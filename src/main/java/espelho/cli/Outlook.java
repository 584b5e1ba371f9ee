package espelho.cli;

import static java.util.Objects.requireNonNull;

import espelho.commit.Phase;
import espelho.commit.TableRecord;
import espelho.job.Launch;
import espelho.model.LoadPlan;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/** Says what starting a pipeline does to its tables, before it does it. */
final class Outlook {

  private Outlook() {}

  static String of(Launch launch) {
    Map<String, List<TableName>> byAction = new TreeMap<>();
    for (TableBinding table : launch.tables()) {
      byAction
          .computeIfAbsent(action(launch, table), action -> new ArrayList<>())
          .add(table.source());
    }
    StringJoiner actions =
        new StringJoiner(
            ", and ", "", " under group_id_suffix \"" + launch.pipeline().suffix() + "\"");
    byAction.forEach(
        (action, tables) ->
            actions.add(
                action
                    + " "
                    + (tables.size() == 1 ? tables.get(0) : Report.count(tables.size(), "table"))));
    return actions.toString();
  }

  private static String action(Launch launch, TableBinding table) {
    TableRecord known = requireNonNull(launch.records().get(table.source()));
    LoadPlan.Method method =
        requireNonNull(launch.submission().tables().get(table.source())).load().method();
    if (known.stage() != TableRecord.Stage.UNTOUCHED) {
      return known.load().phase() == Phase.WAITING && method == LoadPlan.Method.SKIP
          ? "adopts"
          : launch.catchesUp() ? "catches up" : "resumes";
    }
    if (launch.pipeline().publishes()) {
      return "publishes a load of";
    }
    if (table.mode() != TableMode.UPSERT) {
      return "loads, erasing nothing,";
    }
    return method == LoadPlan.Method.STAGED ? "stages a load of" : "empties and loads";
  }
}
