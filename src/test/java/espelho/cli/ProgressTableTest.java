package espelho.cli;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.CommitPosition;
import espelho.commit.store.CommitProgress;
import espelho.commit.store.LoadState;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.TablePhase;
import espelho.commit.store.TargetWalPosition;
import espelho.model.IntRows;
import espelho.model.LogPositions;
import espelho.model.SkippedCounts;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProgressTableTest {

  private static final long COMMITTED_AT = Instant.parse("2026-07-26T11:02:31Z").toEpochMilli();
  private static final CommitPosition DONE = new CommitPosition("done", LogPositions.NONE);

  private static MarkerTableEntry table(TablePhase phase, long loaded, long estimated) {
    return new MarkerTableEntry(
        IntRows.TABLE,
        "1",
        MarkerTableEntry.Stage.LIVE,
        null,
        new LoadState(phase, null, estimated),
        new WriteCounts(loaded, 1, 20, 3),
        new SkippedCounts(1, 0, 0),
        null,
        List.of());
  }

  private static ReplicaState replica(CommitPosition attempted, boolean stalled) {
    return new ReplicaState(
        "1",
        0,
        "lineage",
        new RestorePointLocations("owner", "job", null, null),
        Map.of(),
        new CommitProgress(DONE, attempted, false),
        new TargetWalPosition("42", "replica", 1, 1, 0),
        Map.of(
            new TableName("dbo", "a"),
            table(TablePhase.STREAMING, 5, 5),
            new TableName("dbo", "orders"),
            table(TablePhase.LOADING, 12_500, 50_000)),
        new ReplicaState.CommitStats(COMMITTED_AT, 1250, stalled, 0),
        ReplicaState.UNRECORDED);
  }

  @Test
  void aShortPanelShowsTheTablesFurthestBehind() {
    assertThat(ProgressTable.lines(replica(DONE, false), 1))
        .map(line -> line.replaceAll(" +", " "))
        .containsExactly(
            "TABLE PHASE LOADED UPSERTED DELETED IGNORED",
            "dbo.orders loading 25% 12,500 20 3 2",
            "and 1 more table");
  }

  @Test
  void anOldLagIsNeverShownAsThePresentOne() {
    long later = COMMITTED_AT + 60_000;

    assertThat(ProgressTable.summary(replica(DONE, false), COMMITTED_AT)).endsWith("lag 1.3 s");
    assertThat(ProgressTable.summary(replica(DONE, false), later))
        .endsWith("nothing new since 2026-07-26T11:02:31Z");
    assertThat(
            ProgressTable.summary(
                replica(new CommitPosition("next", LogPositions.NONE), false), later))
        .contains("still writing");
    assertThat(ProgressTable.summary(replica(DONE, true), COMMITTED_AT)).endsWith("STALLED");
  }
}
