package espelho.job;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.config.SecretMaskKey;
import espelho.config.SecretText;
import espelho.config.TableMapping;
import espelho.encode.TestMasks;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.LoadPlan;
import espelho.model.Mask;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TableShaping;
import espelho.progress.Replicas;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class StoredShapingTest {
  private static final TableName TABLE = new TableName("dbo", "person");
  private static final Map<String, Mask> MASKS =
      Map.of("CPF", Mask.HASH, "Card", new Mask.KeepLast(4));
  private static final TableShaping LOADED = TestMasks.shaping(MASKS);

  @Test
  void theStoredEntriesNeverChange() {
    assertThat(StoredShaping.facts(List.of(table(LOADED, "1"))))
        .isEqualTo(
            Map.of(
                "masks of dbo/person", "card: {keep_last: 4}, cpf: hash",
                "mask_key of dbo/person", "26b35d93a521fd58"));
    assertThat(StoredShaping.facts(List.of(table(TableShaping.NONE, "1")))).isEmpty();
  }

  @Test
  void eachChangedSettingIsRefusedUntilTheLoadSuffixChanges() {
    SecretMaskKey otherKey = SecretMaskKey.of(new SecretText(TestMasks.KEY + "!"));
    Map.of(
            TestMasks.shaping(Map.of("CPF", Mask.HASH, "Card", new Mask.KeepLast(5))),
            "masks",
            TableShaping.NONE,
            "masks",
            new TableShaping(MASKS, otherKey, null),
            "mask_key",
            new TableShaping(MASKS, LOADED.key(), "a = 1"),
            "filter")
        .forEach(
            (changed, setting) -> {
              assertThat(problems(LOADED, changed, "1"))
                  .singleElement()
                  .asString()
                  .contains("The setting " + setting + " has changed", "load_suffix");
              assertThat(problems(LOADED, changed, "2")).isEmpty();
            });
  }

  @Test
  void theCaseOfAFieldIsNoChange() {
    TableShaping same = TestMasks.shaping(Map.of("card", new Mask.KeepLast(4), "cpf", Mask.HASH));
    assertThat(problems(LOADED, same, "1")).isEmpty();
  }

  @Test
  void aMarkerWithoutEntriesMeansNoShaping() {
    assertThat(problems(TableShaping.NONE, TableShaping.NONE, "1")).isEmpty();
    assertThat(problems(TableShaping.NONE, LOADED, "1")).hasSize(1);
  }

  private static List<CheckFindings.Finding> problems(
      TableShaping loaded, TableShaping now, String suffix) {
    ReplicaState empty = Replicas.of(Map.of(TABLE, Replicas.table(TablePhase.STREAMING, 0, 0)));
    ReplicaState replica =
        new ReplicaState(
            empty.suffix(),
            empty.generation(),
            empty.lineage(),
            empty.restorePoints(),
            StoredShaping.facts(List.of(table(loaded, "1"))),
            empty.progress(),
            empty.server(),
            empty.tables(),
            empty.stats(),
            empty.revision());
    CheckFindings findings = new CheckFindings();
    StoredShaping.check(List.of(table(now, suffix)), replica, findings);
    return findings.problems();
  }

  private static TableMapping table(TableShaping shaping, String suffix) {
    return new TableMapping(
        TABLE,
        List.of("id"),
        TABLE,
        null,
        ColumnNameRules.AS_IS,
        new LoadPlan(suffix, LoadPlan.Method.TRUNCATE, false),
        TableMode.UPSERT,
        null,
        shaping);
  }
}
