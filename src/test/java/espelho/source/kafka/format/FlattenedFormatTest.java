package espelho.source.kafka.format;

import static espelho.source.kafka.format.DebeziumFixtures.ITEM;
import static espelho.source.kafka.format.DebeziumFixtures.assertRefused;
import static espelho.source.kafka.format.DebeziumFixtures.assertStops;
import static espelho.source.kafka.format.DebeziumFixtures.effects;
import static espelho.source.kafka.format.DebeziumFixtures.table;
import static espelho.source.kafka.format.TestFormats.json;
import static espelho.source.kafka.format.TestFormats.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.lab.kafka.TestMessage;
import espelho.model.Op;
import espelho.model.TableBinding;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlattenedFormatTest {
  private static final String FLATTENED = "format: debezium, debezium: {flattened: true}";
  private static final String NAMES = "'__schema':'dbo','__table':'item'";
  private static final TableBinding OTHER = table("dbo.other", "id int4");

  private TestFormats formats;
  private MessageFormat format;

  @BeforeEach
  void open(@TempDir Path folder) {
    formats = new TestFormats(folder);
    format = formats.open(FLATTENED, ITEM, OTHER);
  }

  @Test
  void theOperationAndTheTableComeFromFieldsOrHeaders() {
    Map<String, String> quoted =
        Map.of(
            "__op", "\"c\"",
            "__source_db", json("{'schema':{'type':'string'},'payload':'dbo'}"),
            "__source_table", "item",
            "__source_ts_ms", "7");

    assertThat(effects(format, message("{'ID':1}", "{'ID':1,'__op':'r'," + NAMES + "}")))
        .containsExactly(effect(Op.CREATE, "{'ID':1}"));
    assertThat(
            DebeziumFixtures.read(
                format, TestMessage.raw(quoted, null, json("{'ID':1,'__lsn':5,'B':1}"))))
        .singleElement()
        .extracting("op", "table", "sourceMillis", "droppedFields")
        .containsExactly(Op.CREATE, ITEM.source(), 7L, 1);
    for (String deleted : List.of("'__deleted':'true'", "'__deleted':true", "'__op':'d'")) {
      assertThat(
              effects(format, message("{'ID':1}", "{'ID':1,'A':''," + deleted + "," + NAMES + "}")))
          .containsExactly(effect(Op.DELETE, "{'ID':1}"));
    }
    assertRefused(
        format, message(null, "{'ID':1,'__deleted':'secret'," + NAMES + "}"), "__deleted");
    assertRefused(format, message(null, "{'ID':1,'__op':'secret'," + NAMES + "}"), "none of");
  }

  @Test
  void withoutThemTheTopicNamesTheTableARowIsAnUpsertAndNoRowIsADelete() {
    for (String name : List.of("server.dbo.item", "server.erp.DBO.Item", "dbo.item", "item")) {
      InMemoryTopic topic = new InMemoryTopic(name, 1);
      MessageFormat reading = formats.of(FLATTENED, ITEM, OTHER).open(topic);
      for (String nothing : new String[] {null, "null", "{'schema':{},'payload':null}"}) {
        assertThat(topic.effects(reading, message("{'ID':1}", "{'ID':1,'A':'x'}")))
            .as(name)
            .containsExactly(effect(Op.UPDATE, "{'ID':1,'A':'x'}"));
        assertThat(topic.effects(reading, message("{'ID':1}", nothing)))
            .containsExactly(effect(Op.DELETE, "{'ID':1}"));
      }
    }
  }

  @Test
  void aTopicOfAnotherSchemaIsNotTakenForTheMappedTable() {
    InMemoryTopic topic = new InMemoryTopic("server.sales.item", 1);

    assertThatThrownBy(() -> topic.deliver(format, message(null, "{'ID':1}")))
        .hasMessageContaining("add.headers");
    assertThatThrownBy(() -> topic.deliver(format, message(null, "{'ID':1,'__table':'item'}")))
        .hasMessageContaining("sales.item is not mapped");
    assertThat(effects(format, message(null, "{'ID':1,'__table':'item'}"))).hasSize(1);
  }

  @Test
  void theTombstoneAfterADeleteIsSkippedAlsoByTheNextRun() {
    InMemoryTopic topic = new InMemoryTopic(1);
    MessageFormatFactory runs = formats.of(FLATTENED, ITEM, OTHER);
    TestMessage delete = message("{'ID':1}", "{'ID':1,'__deleted':'true'," + NAMES + "}");
    TestMessage tombstone = TestMessage.raw(Map.of("__op", "d"), json("{'ID':1}"), null);
    MessageFormat first = runs.open(topic);

    topic.deliver(first, delete);
    assertThat(topic.deliver(first, tombstone)).isEmpty();
    topic.deliver(first, delete);
    assertThat(topic.deliver(runs.open(topic), tombstone)).isEmpty();
    assertThat(topic.deliver(first, deleteFrom("other"))).hasSize(1);
    assertThat(topic.deliver(first, deleteFrom("item"))).hasSize(1);
  }

  @Test
  void aTombstoneOfAnUnknownTableStopsTheJobUnlessOnlyOneIsPossible() {
    TestMessage tombstone = message("{'ID':1}", null);

    assertStops(format, tombstone, "add.headers");
    assertThatThrownBy(
            () ->
                new InMemoryTopic("server.dbo.other", 1)
                    .deliver(formats.open(FLATTENED, ITEM), tombstone))
        .hasMessageContaining("add.headers");
    assertThat(effects(formats.open(FLATTENED, ITEM), tombstone))
        .containsExactly(effect(Op.DELETE, "{'ID':1}"));
    assertThat(
            effects(
                format, message("{'ID':2,'__dbz__physicalTableIdentifier':'s.dbo.item'}", null)))
        .containsExactly(effect(Op.DELETE, "{'ID':2}"));
  }

  @Test
  void anUpdateOrATombstoneNeedsThePrimaryKeyAsItsKey() {
    MessageFormat single = formats.open(FLATTENED, ITEM);
    String row = "{'ID':1," + NAMES + "}";

    assertThat(effects(single, message("1", row))).containsExactly(effect(Op.UPDATE, "{'ID':1}"));
    assertThat(effects(single, message("1", null))).containsExactly(effect(Op.DELETE, "{'ID':1}"));
    assertStops(single, message("2", row), "flattened", "primary_key");
    assertStops(
        single, message("2", "{'ID':1,'__op':'c'," + NAMES + "}"), "flattened", "primary_key");
    assertThat(effects(single, message("Struct{ID=1}", row))).hasSize(1);
    TableBinding coded = table("dbo.item", "id text");
    assertThat(effects(formats.open(FLATTENED, coded), message("A-1", null)))
        .containsExactly(DebeziumFixtures.effect(Op.DELETE, coded, json("{'ID':'A-1'}")));
    assertStops(single, message("{'OWN':1}", row), "flattened", "primary_key");
    assertStops(single, message("{'OWN':1}", null), "flattened", "primary_key");
    assertStops(single, message(null, null), "flattened", "primary_key");
  }

  @Test
  void logicalTypesAndPlaceholdersAreReadAsInAnEnvelope() {
    String typed =
        "{'schema':{'fields':[{'field':'A','type':'int32','name':'io.debezium.time.Date'}]},'payload':{'ID':1,'A':1,%s}}";

    assertThat(effects(format, message(null, typed.formatted(NAMES))))
        .containsExactly(effect(Op.UPDATE, "{'ID':1,'A':'1970-01-02'}"));
    assertThat(
            effects(
                format, message(null, "{'ID':1,'A':'__debezium_unavailable_value'," + NAMES + "}")))
        .containsExactly(effect(Op.UPDATE, "{'ID':1}"));
  }

  @Test
  void aHeartbeatIsSkippedAndAnEnvelopeNamesTheSetting() {
    assertThat(effects(format, message(null, "{'ts_ms':1}"))).isEmpty();
    assertThat(
            formats.problems(
                "format: debezium, debezium: {flattened: true, snapshot_rows: insert}"))
        .contains("snapshot_rows cannot be insert");
    assertStops(
        format,
        message(null, "{'op':'c','source':{'schema':'dbo','table':'item'},'after':{'ID':1}}"),
        "Remove flattened");
    assertStops(
        formats.open("format: debezium", ITEM),
        message(null, "{'ID':1," + NAMES + "}"),
        "flattened: true");
  }

  private static TestMessage deleteFrom(String table) {
    return TestMessage.raw(Map.of("__schema", "dbo", "__table", table), json("{'ID':1}"), null);
  }

  private static String effect(Op op, String row) {
    return DebeziumFixtures.effect(op, ITEM, json(row));
  }
}
