package espelho.commit.resume;

import espelho.commit.store.CommitProgress;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TableProgress;
import espelho.model.Findings;
import espelho.model.LoadPlan;
import espelho.model.LogPositions;
import espelho.model.TableName;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a changed mapping means for a replica. The client works this out to build the job, and the
 * committer again, under the locks.
 */
public final class GenerationPlanner {

  private GenerationPlanner() {}

  /**
   * The replica under these plans. A table no longer mapped is forgotten, since it misses changes
   * from here on. A new table, or a new {@code load_suffix}, starts the next generation.
   *
   * @param loadsInChunks a snapshot, unlike a log, cannot be resumed without Flink's state
   */
  static ReplicaState follow(
      ReplicaState replica,
      Map<TableName, TableRequest> plans,
      boolean loadsInChunks,
      Findings findings) {
    Map<TableName, TableProgress> kept = new TreeMap<>();
    plans.forEach(
        (source, plan) -> {
          TableProgress known = replica.tables().get(source);
          if (known == null || beginsAgain(known, plan)) {
            return;
          }
          kept.put(source, known);
          if (!known.target().equals(plan.target())) {
            findings.problem(
                "Table "
                    + source
                    + " was loaded into "
                    + known.target()
                    + " and is now mapped to "
                    + plan.target()
                    + ".",
                "Map it back, or change its load_suffix to load it there.");
          }
        });
    if (kept.size() == plans.size()) {
      return replica.inGeneration(replica.generation(), replica.frontier(), kept);
    }
    Map<TableName, TableProgress> next = planned(plans);
    kept.forEach(
        (source, table) -> {
          if (table.stage() == TableProgress.Stage.UNTOUCHED) {
            return;
          }
          if (loadsInChunks && table.carried() == null && replica.applied().isEmpty()) {
            findings.problem(
                "Table "
                    + source
                    + " is still being loaded, so no other table can be added or reloaded yet.",
                "Let that load finish under the earlier file, or change this table's load_suffix too.");
          }
          next.put(source, table.carriedPast(replica.frontier()));
        });
    return replica.inGeneration(replica.generation() + 1, CommitProgress.START, next);
  }

  /**
   * The next generation, for a target that has lost commits. Each table carries on from where the
   * record has it. One that has no position there is forgotten, and so is loaded again.
   */
  static ReplicaState rewind(
      ReplicaState known,
      CommitRecord record,
      Map<TableName, TableRequest> plans,
      Findings findings) {
    ReplicaState held = known.asRecorded(record);
    Map<TableName, TableProgress> carried = new TreeMap<>();
    held.tables()
        .forEach(
            (source, table) -> {
              if (table.stage() != TableProgress.Stage.UNTOUCHED
                  && (table.carried() != null || !held.applied().isEmpty())) {
                carried.put(source, table.carriedPast(held.frontier()).unverified());
              }
            });
    plans.forEach(
        (source, plan) -> {
          if (adopts(carried.get(source), plan) && !adopts(known.tables().get(source), plan)) {
            findings.problem(
                "The target has gone back to before "
                    + source
                    + " began with initial_load: skip, so it may lack the rows that it was given.",
                "Give it those rows again and change its load_suffix, or take initial_load: skip out to load it.");
          }
        });
    return held.inGeneration(known.generation() + 1, CommitProgress.START, carried);
  }

  /**
   * Whether a table begins now, on the rows that are there.
   *
   * @param known what the marker has of it under this suffix
   */
  public static boolean adopts(@Nullable TableProgress known, TableRequest plan) {
    return plan.load().method() == LoadPlan.Method.SKIP
        && (known == null || beginsAgain(known, plan));
  }

  private static boolean beginsAgain(TableProgress known, TableRequest plan) {
    boolean nowSkipped =
        known.stage() == TableProgress.Stage.UNTOUCHED
            && plan.load().method() == LoadPlan.Method.SKIP;
    return nowSkipped || !known.loadSuffix().equals(plan.load().suffix());
  }

  /** The tables of a replica that has not begun. */
  public static Map<TableName, TableProgress> planned(Map<TableName, TableRequest> plans) {
    Map<TableName, TableProgress> tables = new TreeMap<>();
    plans.forEach((source, plan) -> tables.put(source, plan.initialProgress()));
    return tables;
  }

  /** The tables that need no load in this generation, and where each of them stands. */
  public static Map<TableName, LogPositions> resuming(Map<TableName, TableProgress> tables) {
    Map<TableName, LogPositions> positions = new TreeMap<>();
    tables.forEach(
        (source, table) -> {
          TableProgress.Carried carried = table.carried();
          if (carried != null) {
            positions.put(source, carried.applied());
          }
        });
    return positions;
  }
}
