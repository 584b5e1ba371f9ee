package espelho.state;

import espelho.commit.Frontier;
import espelho.commit.JobTrail;
import espelho.commit.Ledger;
import espelho.commit.LoadState;
import espelho.commit.Mark;
import espelho.commit.Marker;
import espelho.commit.Phase;
import espelho.commit.Replica;
import espelho.commit.SealedCommit;
import espelho.commit.ServerPosition;
import espelho.commit.TableBaseline;
import espelho.commit.TableIdentity;
import espelho.commit.TableRecord;
import espelho.commit.TableSettings;
import espelho.commit.Target;
import espelho.fold.Tally;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.Change;
import espelho.model.ColumnRules;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.Position;
import espelho.model.Positions;
import espelho.model.TableName;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** State with every field in use. */
final class SampleState {

  private static final Positions OFFSETS =
      Positions.of(List.of(new KafkaOffset("erp", 0, 41), new KafkaOffset("crm", 3, 7)));
  private static final Positions LSN =
      Positions.of(List.of(new Lsn(0xffff_fffeL, 0x8000_0000_0001L)));

  private SampleState() {}

  static Marker marker(long epoch, String owner) {
    TableRecord table =
        new TableRecord(
            new TableName("vendas", "Preço.1"),
            "2",
            TableRecord.Stage.ASIDE,
            new TableRecord.Carried(OFFSETS, LSN),
            new LoadState(Phase.CATCHING_UP, LSN, 9, true),
            new Target.Written(1, 2, 3, 4),
            new Tally(5, 6, 7),
            new TableBaseline(
                "baseline",
                new TableIdentity(5, 4_000_000_000L, Set.of(7L, 8L)),
                new TableSettings(
                    List.of("ID"),
                    List.of("id"),
                    ZoneId.of("America/Sao_Paulo"),
                    new ColumnRules(true, Map.of("Nome", "name"), List.of("CPF"))),
                true,
                Set.of("name")),
            List.of());
    return new Marker(
        owner,
        epoch,
        List.of("v1"),
        new Replica(
            "v2",
            3,
            "lineage",
            new JobTrail("before", "job", "file:/stop", null),
            Map.of("type", "kafka"),
            new Frontier(new Mark("a", OFFSETS), new Mark("b", LSN), true),
            new ServerPosition("42", "replica", 2, 500, 100),
            Map.of(IntRows.TABLE, table),
            new Replica.Pace(1000, 250, true, 0),
            1L << 40));
  }

  static Ledger ledger() {
    BatchBuilder batch = null;
    for (Position origin :
        List.of(
            Position.SNAPSHOT,
            new KafkaOffset("erp", 0, 1),
            new KafkaOffset("erp", 1, 2),
            new KafkaOffset("crm", 0, 3),
            new Lsn(1, 2))) {
      Change change =
          IntRows.change(Op.UPDATE, batch == null ? 0 : batch.rows(), Map.of("b", 5), origin);
      batch =
          batch != null
              ? batch
              : new BatchBuilder(IntRows.TABLE, Batch.Kind.UPSERT, change.shape());
      batch.add(change.tuple(), origin);
    }
    SealedCommit commit =
        new SealedCommit(
            new Mark("b", LSN),
            Set.of(IntRows.TABLE),
            List.of(
                List.of(batch.build()),
                List.of(Batch.clear(IntRows.TABLE, new KafkaOffset("erp", 0, 9)))),
            Map.of(IntRows.TABLE, new LoadState(Phase.LOADING, OFFSETS, 9, true)),
            Set.of(IntRows.TABLE),
            Map.of(IntRows.TABLE, new Tally(1, 2, 3)),
            1000);
    return new Ledger("lineage", new Mark("a", OFFSETS), List.of(commit));
  }
}
