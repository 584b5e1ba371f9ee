package espelho.source.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.encode.FlatMessageEncoder;
import espelho.lab.sqlserver.engine.KeyChangeOrder;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.Op;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableShaping;
import espelho.model.TargetColumn;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Change rows whose old image lacks some of the row's values. */
class OldImagesIT extends SourceFixture {

  private Table captured(String sourceKey, String... columns) {
    Table table = create("notes", sourceKey, columns);
    db.cdc().enable(table);
    db.cdc().scan();
    map(table, "id");
    return table;
  }

  private void loseOnDelete(String column) {
    db.cdc().findInstance("dbo_notes").orElseThrow().loseOnDelete(column);
  }

  private void bindAs(TableMode mode, boolean deadLetters) {
    bindings.replaceAll(
        b ->
            new TableBinding(
                b.source(),
                b.target(),
                b.columns(),
                b.key(),
                b.rules(),
                mode,
                deadLetters,
                TableShaping.NONE));
  }

  private void shift(Table table) {
    db.transaction(
        tx ->
            tx.updateWhere(
                table,
                row -> true,
                row -> Map.of("id", (Integer) row.get("id") + 1),
                KeyChangeOrder.INTERLEAVED));
  }

  @ParameterizedTest
  @CsvSource({
    "id, bit not null, true",
    "id, bit, true",
    "id, nvarchar(max), true",
    "id, text not null, false",
    "'', bit not null, true",
    "'', varchar(max) not null, false",
    "'', ntext not null, true"
  })
  void aDeleteEndsTheRowThatItsTransactionInsertedOrUpdated(
      String sourceKey, String type, boolean updateFirst) throws Exception {
    Table notes = captured(sourceKey, "id:int", "n:int", "lost:" + type);
    notes.insert(1, 0, "1");
    load();
    loseOnDelete("lost");
    db.transaction(
        tx -> {
          tx.insert(notes, 2, 0, "1");
          tx.updateWhere(
              notes, row -> updateFirst, row -> Map.of("n", 1), KeyChangeOrder.INTERLEAVED);
          tx.deleteWhere(notes, row -> true);
        });
    catchUpAndCompare();
    assertThat(replica.streamedOps()).endsWith(Op.DELETE);
  }

  @ParameterizedTest
  @CsvSource({"text, 67108864", "nvarchar(max), 2000"})
  void aShiftInPlaceKeepsApartRowsThatDifferOnlyInALargeColumn(String type, long limit)
      throws Exception {
    maxTransactionBytes = limit;
    Table heap = captured("", "id:int", "body:" + type);
    IntStream.range(0, 20).forEach(id -> heap.insert(id, id % 5 == 0 ? null : "body " + id));
    load();
    shift(heap);
    catchUpAndCompare();
  }

  @Test
  void aShiftInPlaceThatAlsoRewritesTheOnlyDifferenceStopsTheJob() throws Exception {
    Table heap = captured("", "id:int", "body:text");
    IntStream.range(0, 3).forEach(id -> heap.insert(id, "private " + id));
    load();
    db.transaction(
        tx ->
            tx.updateWhere(
                heap,
                row -> true,
                row -> Map.of("id", (Integer) row.get("id") + 1, "body", row.get("body") + "!"),
                KeyChangeOrder.INTERLEAVED));
    assertThat(failure())
        .hasMessageContainingAll("dbo.notes", "cannot be told apart", "unique index")
        .hasMessageNotContaining("private");
  }

  @Test
  void aShiftInPlaceOfIdenticalRowsEndsNoRowsHistoryButTheFirst() throws Exception {
    Table heap = captured("", "id:int");
    bindAs(TableMode.HISTORY, false);
    IntStream.range(0, 4).forEach(heap::insert);
    load();
    shift(heap);
    catchUpAndCompare();
  }

  @Test
  void aHistoryHasARowThatOnlyPassedThroughAKey() throws Exception {
    Table notes = captured("id", "id:int", "body:text");
    bindAs(TableMode.HISTORY, false);
    load();
    db.transaction(
        tx -> {
          tx.insert(notes, 1, "a");
          tx.update(notes, List.of(1), Map.of("id", 2));
          tx.update(notes, List.of(2), Map.of("id", 3));
        });
    catchUpAndCompare();
    assertThat(replica.events(Change.class))
        .map(change -> change.op().code() + ReplicaModel.decode(change).get("id"))
        .containsExactly("c1", "d1", "c2", "d2", "c3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"serial", ""})
  void aRowWithoutAKeyThatComesAndGoesLeavesNoDeadLetter(String sourceKey) throws Exception {
    Table notes = captured(sourceKey, "serial:int", "id:int", "body:text");
    bindAs(TableMode.UPSERT, true);
    load();
    db.transaction(
        tx -> {
          tx.insert(notes, 1, null, "first");
          tx.updateWhere(
              notes, row -> true, row -> Map.of("body", "second"), KeyChangeOrder.INTERLEAVED);
          tx.deleteWhere(notes, row -> true);
        });
    catchUp();
    assertThat(replica.events(Change.class)).isEmpty();
  }

  @Test
  void aDeferredUpdateOfAUniqueColumnIsStillAnUpdate() throws Exception {
    Table notes =
        db.table("dbo", "notes")
            .column("id", "int")
            .column("code", "int not null")
            .column("body", "text")
            .primaryKey("id")
            .uniqueIndex("by_code", "code")
            .create();
    List.of(1, 2).forEach(id -> notes.insert(id, id, "body " + id));
    db.cdc().enable(notes);
    db.cdc().scan();
    map(notes, "id");
    load();
    db.transaction(
        tx ->
            tx.updateWhere(
                notes,
                row -> true,
                row -> Map.of("code", 3 - (Integer) row.get("code")),
                KeyChangeOrder.DELETES_FIRST));
    catchUpAndCompare();
    assertThat(replica.streamedOps()).containsExactly(Op.UPDATE, Op.UPDATE);
  }

  @Test
  void aTopicGetsADeleteWithItsKeyAlone() throws Exception {
    Table notes = captured("id", "id:int", "done:bit not null", "body:text not null");
    List<TargetColumn> fields =
        notes.columns().stream()
            .map(
                c ->
                    new TargetColumn(
                        c.id(), c.name(), FlatMessageEncoder.FIELD, true, false, false))
            .toList();
    map(notes, "id", fields, ColumnNameRules.AS_IS);
    notes.insert(1, false, "a");
    start();
    catchUp();
    loseOnDelete("done");
    db.transaction(
        tx -> {
          tx.update(notes, List.of(1), Map.of("done", true));
          tx.delete(notes, 1);
        });
    catchUp();
    List<Change> changes = replica.events(Change.class);
    assertThat(ReplicaModel.decode(changes.get(changes.size() - 1)))
        .containsEntry("key", "{\"id\":1}")
        .containsEntry("value", null);
  }
}
