package espelho.state;

import espelho.commit.Committable;
import espelho.commit.CommitterState;
import espelho.commit.store.CommitPosition;
import espelho.commit.store.CommitProgress;
import espelho.commit.store.LoadSettings;
import espelho.commit.store.LoadState;
import espelho.commit.store.LoadedTableBaseline;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TablePhase;
import espelho.commit.store.TableTopics;
import espelho.commit.store.TargetWalPosition;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** State with every field in use. */
public final class SampleState {

  private static final LogPositions OFFSETS =
      LogPositions.of(List.of(new KafkaOffset("erp", 0, 41), new KafkaOffset("crm", 3, 7)));
  private static final LogPositions LSN =
      LogPositions.of(List.of(new Lsn(0xffff_fffeL, 0x8000_0000_0001L)));

  private SampleState() {}

  public static Marker marker(long epoch, String owner) {
    MarkerTableEntry table =
        new MarkerTableEntry(
            new TableName("vendas", "Preço.1"),
            "2",
            MarkerTableEntry.Stage.ASIDE,
            new MarkerTableEntry.CarriedPositions(OFFSETS, LSN),
            new LoadState(TablePhase.CATCHING_UP, LSN, 9, true, "AQID"),
            new WriteCounts(1, 2, 3, 4),
            new SkippedCounts(5, 6, 7),
            new LoadedTableBaseline(
                "baseline",
                new TableIdentity(5, 4_000_000_000L, Set.of(7L, 8L)),
                new LoadSettings(
                    List.of("ID"),
                    List.of("id"),
                    ZoneId.of("America/Sao_Paulo"),
                    new ColumnNameRules(true, Map.of("Nome", "name"), List.of("CPF"))),
                true,
                Set.of("name")),
            List.of(),
            new TableTopics(Set.of("erp"), Set.of("erp", "crm")));
    return new Marker(
        owner,
        epoch,
        List.of("v1"),
        new ReplicaState(
            "v2",
            3,
            "lineage",
            new RestorePointLocations("before", "job", "file:/stop", null),
            Map.of("type", "kafka"),
            new CommitProgress(
                new CommitPosition("a", OFFSETS), new CommitPosition("b", LSN), true),
            new TargetWalPosition("42", "replica", 2, 500, 100),
            Map.of(IntRows.TABLE, table),
            new ReplicaState.CommitStats(1000, 250, true, 0, Map.of()),
            1L << 40));
  }

  static CommitterState committerState() {
    BatchBuilder batch = null;
    for (SourcePosition position :
        List.of(
            SourcePosition.SNAPSHOT,
            new KafkaOffset("erp", 0, 1),
            new KafkaOffset("erp", 1, 2),
            new KafkaOffset("crm", 0, 3),
            new Lsn(1, 2))) {
      Change change =
          IntRows.change(Op.UPDATE, batch == null ? 0 : batch.rows(), Map.of("b", 5), position);
      batch =
          batch != null
              ? batch
              : new BatchBuilder(IntRows.TABLE, Batch.Kind.UPSERT, change.shape());
      batch.add(change.tuple(), position);
    }
    Committable commit =
        new Committable(
            new CommitPosition("b", LSN),
            Set.of(IntRows.TABLE),
            List.of(
                List.of(batch.build()),
                List.of(Batch.clear(IntRows.TABLE, new KafkaOffset("erp", 0, 9)))),
            Map.of(IntRows.TABLE, new LoadState(TablePhase.LOADING, OFFSETS, 9, true, "")),
            Set.of(IntRows.TABLE),
            Map.of(IntRows.TABLE, new SkippedCounts(1, 2, 3)),
            1000);
    return new CommitterState("lineage", new CommitPosition("a", OFFSETS), List.of(commit));
  }
}
