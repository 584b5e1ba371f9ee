package espelho.progress;

import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.TableName;
import espelho.report.PluralFormat;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Follows a replica, and words each change of a table's phase once. */
public final class PhaseChanges {

  private final Map<TableName, String> announced = new HashMap<>();

  /** A line for each table whose phase differs from that at the last call. */
  public List<String> in(ReplicaState replica) {
    List<String> lines = new ArrayList<>();
    replica
        .tables()
        .forEach(
            (source, table) -> {
              String now = ProgressFormat.phaseName(replica, table);
              if (!now.equals(announced.getOrDefault(source, TablePhase.WAITING.label()))) {
                announced.put(source, now);
                String rows =
                    ", " + PluralFormat.count(table.written().loaded(), "row") + " loaded";
                String phase = ProgressFormat.phase(replica, table);
                lines.add(
                    source
                        + ": "
                        + phase
                        + (table.load().phase() == TablePhase.LOADING ? "" : rows));
              }
            });
    return lines;
  }
}
