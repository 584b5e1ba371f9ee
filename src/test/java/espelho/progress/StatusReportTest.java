package espelho.progress;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.IntRows;
import espelho.model.LogPositions;
import espelho.model.SourceEvent.Health;
import espelho.model.TableName;
import espelho.state.SampleState;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class StatusReportTest {

  private static final TableName DONE = new TableName("dbo", "a");
  private static final TableName BIG = new TableName("dbo", "big");
  private static final TableName NEXT = new TableName("dbo", "next");
  private static final Health WELL = new Health(false, -1);
  private static final ReplicaState STREAMING =
      Replicas.of(Map.of(DONE, Replicas.table(TablePhase.STREAMING, 5, 5)));

  private static StatusReport report(ReplicaState replica, long lag, long silence, Health source) {
    long now = Replicas.COMMITTED_AT + silence;
    return new StatusReport(
        new CommitterHealth(
            now, replica, lag, silence, source, null, false, CommitterHealth.Stage.RUNNING),
        Duration.ofSeconds(10));
  }

  @Test
  void aLoadShowsItsProgressAndNoLag() {
    ReplicaState replica =
        Replicas.of(
            Map.of(
                DONE, Replicas.table(TablePhase.CATCHING_UP, 5, 5),
                BIG, Replicas.table(TablePhase.LOADING, 12_500, 50_000),
                NEXT, Replicas.table(TablePhase.LOADING, 0, 0)));
    StatusReport report = report(replica, 0, 900, WELL);

    assertThat(report.loads()).isEqualTo("dbo.big loading 25%; 1 with no rows yet; 1 catching up");
    assertThat(report.table(BIG)).isEqualTo("loading 25%; 12,500 of about 50,000 rows");
    assertThat(report.table(NEXT)).isEqualTo("loading; no rows yet");
    assertThat(report.table(DONE)).isEqualTo("catching up; 5 loaded, 20 upserted, 3 deleted");
    assertThat(report.summary()).startsWith("0 of 3 tables streaming").doesNotContain("lag");
    assertThat(report.lastCommit()).isEqualTo("2026-07-26T11:02:31Z, 0.9 s ago");
    assertThat(report.warnings()).isEmpty();
  }

  @Test
  void aPipelineThatHasStoppedCommittingShowsNoLagButAWarning() {
    StatusReport inTime = report(STREAMING, 400, 49_000, WELL);
    StatusReport stuck = report(STREAMING, 400, 180_000, WELL);

    assertThat(inTime.table(DONE)).endsWith("lag 0.4 s");
    assertThat(inTime.warnings()).isEmpty();
    assertThat(List.of(stuck.table(DONE), stuck.summary()))
        .allMatch(text -> text.endsWith("lag unknown"));
    assertThat(stuck.warnings()).containsExactly("NOT COMMITTING for 3 min.");
  }

  @Test
  void aJobThatNeverGetsToItsFirstCommitIsWarnedOfToo() {
    StatusReport report = report(null, 0, 180_000, WELL);

    assertThat(report.table(DONE)).isEqualTo("waiting");
    assertThat(report.lastCommit()).isEqualTo("none yet");
    assertThat(report.warnings()).containsExactly("NOT COMMITTING for 3 min.");
  }

  @Test
  void aStagedLoadThatIsNotPublishedIsNotStreaming() {
    ReplicaState replica = STREAMING.withStage(List.of(DONE), MarkerTableEntry.Stage.PUBLISHING);
    StatusReport report = report(replica, 0, 0, WELL);

    assertThat(report.summary()).startsWith("0 of 1 table streaming").doesNotContain("lag");
    assertThat(report.loads()).isEqualTo("dbo.a publishing");
    assertThat(report.table(DONE)).startsWith("publishing").doesNotContain("lag");
    assertThat(report.warnings()).singleElement().asString().contains("still has its old rows");
  }

  @Test
  void aTableThatLacksItsIndexesIsNotDone() {
    ReplicaState replica =
        STREAMING.with(
            STREAMING.stats().withMissingIndexes(Map.of(IntRows.TABLE, List.of("a", "b"))));
    StatusReport report = report(replica, 0, 0, WELL);

    assertThat(report.summary())
        .startsWith("0 of 1 table streaming")
        .contains("2 indexes to build");
    assertThat(report.loads()).isEqualTo("dbo.a indexing");
    assertThat(report.table(DONE)).startsWith("indexing");
    assertThat(report.warnings())
        .singleElement()
        .asString()
        .endsWith("dropped for its load: a, b.");
    assertThat(STREAMING.hasReached(LogPositions.NONE)).isTrue();
    assertThat(replica.hasReached(LogPositions.NONE)).isFalse();
  }

  @Test
  void whateverMakesTheReplicaDifferIsAWarning() {
    ReplicaState replica =
        Replicas.of(Map.of(DONE, Replicas.droppingFields(7)))
            .with(STREAMING.stats().withOpenDeadLetters(2));
    Health source = new Health(true, Duration.ofHours(5).toMillis(), List.of("A column is new."));
    StatusReport report = report(replica, 0, 0, source);

    assertThat(String.join("\n", report.warnings()))
        .containsSubsequence(
            "STALLED",
            "may purge unread changes in 5 h",
            "INCOMPLETE: 2 dead letters",
            "A column is new.",
            "dbo.a: 7 fields without a column dropped");
    assertThat(report.table(DONE)).endsWith("WARNING: 7 fields without a column dropped");
  }

  @Test
  void valuesThatABackfillIsWritingAreNotCalledMissing() {
    ReplicaState backfilling = requireNonNull(SampleState.marker(1, "job").replica());

    assertThat(String.join("\n", report(backfilling, 0, 0, WELL).warnings()))
        .contains("older values are being backfilled in name")
        .doesNotContain("may be missing");
  }
}
