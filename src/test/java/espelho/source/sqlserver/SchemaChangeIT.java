package espelho.source.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.sqlserver.engine.Table;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Columns that come and go, on the stand-in. */
class SchemaChangeIT extends SourceFixture {
  private final Table items = items("items", 1);

  @Test
  void theJobCarriesOnThroughASecondInstanceAndReportsWhatCaptureMissed() throws Exception {
    map(items, "id", "note");
    load();
    items.addColumn("note", "varchar(9)");
    items.insert(2, 20, "missed");
    catchUp();
    assertThat(driver.counter("schemaDrifts")).isEqualTo(1);
    assertThat(problems()).contains("note of dbo.items is not in capture instance dbo_items");

    // One backlog with changes on both sides of the new instance's start.
    stop();
    items.insert(3, 30, "missed");
    db.cdc().enable(items, "v2");
    items.insert(4, 40, "kept");
    start();
    catchUp();
    db.cdc().disable("dbo_items");
    items.update(List.of(2), Map.of("v", 21));
    catchUp();

    assertThat(replica.rows(items))
        .containsExactlyInAnyOrder(
            Map.of("id", "1", "v", "10"),
            Map.of("id", "2", "v", "21", "note", "missed"),
            Map.of("id", "3", "v", "30"),
            Map.of("id", "4", "v", "40", "note", "kept"));
    assertThat(check().warnings().toString())
        .contains("note of dbo.items was not replicated from the start");
  }

  @Test
  void aDroppedColumnKeepsItsValuesEvenIfOneOfTheSameNameIsAdded() throws Exception {
    load();
    stop();
    items.insert(2, 20);
    items.dropColumn("v");
    items.addColumn("v", "varchar(9)");
    items.update(List.of(1), Map.of("v", "another"));
    items.insert(3, "another");
    restart();
    catchUp();
    assertThat(replica.rows(items))
        .containsExactlyInAnyOrder(
            Map.of("id", "1", "v", "10"), Map.of("id", "2", "v", "20"), Map.of("id", "3"));
    assertThat(check().warnings().toString()).contains("v of dbo.items was dropped");
  }

  @Test
  void aColumnDroppedSinceTheCatalogWasLastReadIsNotWrittenAsNull() throws Exception {
    items.addColumn("w", "int");
    db.cdc().disable(items);
    db.cdc().enable(items);
    map(items, "id");
    watchInterval = Duration.ofHours(1);
    load();
    items.dropColumn("v");
    items.update(List.of(1), Map.of("w", 1));
    catchUp();
    assertThat(replica.rows(items)).containsExactly(Map.of("id", "1", "v", "10", "w", "1"));
  }

  @Test
  void aColumnThatTheTargetLacksIsReportedAndHarmless() throws Exception {
    load();
    items.addColumn("extra", "int");
    items.insert(2, 20, 1);
    catchUpAndCompare();
    assertThat(driver.counter("schemaDrifts")).isEqualTo(1);
  }

  @Test
  void aNarrowerSecondInstanceIsIgnoredUntilItIsTheOnlyOne() throws Exception {
    load();
    db.cdc().enable(items, "narrow", "id");
    items.insert(2, 20);
    catchUpAndCompare();
    db.cdc().disable("dbo_items");
    assertPositionLost("Column v of dbo.items is no longer captured");
  }
}
