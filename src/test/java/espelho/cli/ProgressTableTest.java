package espelho.cli;

import static espelho.progress.Replicas.COMMITTED_AT;
import static espelho.progress.Replicas.DONE;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.CommitPosition;
import espelho.commit.store.CommitProgress;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.LogPositions;
import espelho.model.TableName;
import espelho.progress.Replicas;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProgressTableTest {

  private static ReplicaState replica(CommitPosition attempted, boolean stalled) {
    ReplicaState replica =
        Replicas.of(
            Map.of(
                new TableName("dbo", "a"),
                Replicas.table(TablePhase.STREAMING, 5, 5),
                new TableName("dbo", "orders"),
                Replicas.table(TablePhase.LOADING, 12_500, 50_000)));
    return replica
        .with(new CommitProgress(DONE, attempted, false))
        .with(replica.stats().withSourceStalled(stalled));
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
