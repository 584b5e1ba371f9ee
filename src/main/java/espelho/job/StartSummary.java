package espelho.job;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.TablePhase;
import espelho.commit.store.TableProgress;
import espelho.model.LoadPlan;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.report.Plural;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/** Describes what a run would do to each table, as in "resumes 3 tables, and adopts dbo.Item". */
final class StartSummary {

  private StartSummary() {}

  static String of(CheckedPipeline checked) {
    Map<String, List<TableName>> byAction = new TreeMap<>();
    for (TableBinding table : checked.tables()) {
      byAction
          .computeIfAbsent(action(checked, table), action -> new ArrayList<>())
          .add(table.source());
    }
    StringJoiner actions =
        new StringJoiner(
            ", and ", "", " under group_id_suffix \"" + checked.pipeline().suffix() + "\"");
    byAction.forEach(
        (action, tables) ->
            actions.add(
                action
                    + " "
                    + (tables.size() == 1 ? tables.get(0) : Plural.count(tables.size(), "table"))));
    return actions.toString();
  }

  private static String action(CheckedPipeline checked, TableBinding table) {
    TableProgress known = requireNonNull(checked.progress().get(table.source()));
    LoadPlan.Method method =
        requireNonNull(checked.submission().tables().get(table.source())).load().method();
    if (known.stage() != TableProgress.Stage.UNTOUCHED) {
      return known.load().phase() == TablePhase.WAITING && method == LoadPlan.Method.SKIP
          ? "adopts"
          : checked.catchesUp() ? "catches up" : "resumes";
    }
    return checked.target().describeLoad(table.mode(), method);
  }
}
