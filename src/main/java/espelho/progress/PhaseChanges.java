package espelho.progress;

import espelho.commit.store.LoadState;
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

  private final Map<TableName, LoadState> announced = new HashMap<>();

  /** A line for each table whose phase differs from that at the last call. */
  public List<String> in(ReplicaState replica) {
    List<String> lines = new ArrayList<>();
    replica
        .tables()
        .forEach(
            (source, table) -> {
              LoadState now = table.load();
              LoadState before = announced.getOrDefault(source, LoadState.WAITING);
              if (before.phase() != now.phase() || before.backfilling() != now.backfilling()) {
                announced.put(source, now);
                String rows =
                    ", " + PluralFormat.count(table.written().loaded(), "row") + " loaded";
                String phase = ProgressFormat.phase(table);
                lines.add(source + ": " + phase + (now.phase() == TablePhase.LOADING ? "" : rows));
              }
            });
    return lines;
  }
}
