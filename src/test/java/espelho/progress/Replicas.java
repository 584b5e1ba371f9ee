package espelho.progress;

import espelho.commit.store.CommitPosition;
import espelho.commit.store.CommitProgress;
import espelho.commit.store.LoadState;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.TablePhase;
import espelho.commit.store.TableTopics;
import espelho.commit.store.TargetWalPosition;
import espelho.model.IntRows;
import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Replica states for tests of how progress is worded. */
public final class Replicas {

  public static final long COMMITTED_AT = Instant.parse("2026-07-26T11:02:31Z").toEpochMilli();
  public static final CommitPosition DONE = new CommitPosition("done", LogPositions.NONE);

  private Replicas() {}

  public static MarkerTableEntry table(TablePhase phase, long loaded, long estimated) {
    return table(new LoadState(phase, null, estimated), loaded, 0);
  }

  static MarkerTableEntry droppingFields(long fields) {
    return table(LoadState.STREAMING, 0, fields);
  }

  private static MarkerTableEntry table(LoadState load, long loaded, long droppedFields) {
    return new MarkerTableEntry(
        IntRows.TABLE,
        "1",
        MarkerTableEntry.Stage.LIVE,
        null,
        load,
        new WriteCounts(loaded, 1, 20, 3),
        new SkippedCounts(1, droppedFields, 0),
        null,
        List.of(),
        TableTopics.NONE);
  }

  public static ReplicaState of(Map<TableName, MarkerTableEntry> tables) {
    return new ReplicaState(
        "1",
        0,
        "lineage",
        new RestorePointLocations("owner", "job", null, null),
        Map.of(),
        new CommitProgress(DONE, DONE, false),
        new TargetWalPosition("42", "replica", 1, 1, 0),
        tables,
        new ReplicaState.CommitStats(COMMITTED_AT, 1250, false, 0, Map.of()),
        ReplicaState.UNRECORDED);
  }
}
