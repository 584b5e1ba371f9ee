package espelho.source.kafka.format;

import static espelho.source.kafka.format.DebeziumFixtures.ITEM;
import static espelho.source.kafka.format.DebeziumFixtures.assertBecomesADeadLetter;
import static espelho.source.kafka.format.DebeziumFixtures.assertRefused;
import static espelho.source.kafka.format.DebeziumFixtures.assertStops;
import static espelho.source.kafka.format.DebeziumFixtures.effects;
import static espelho.source.kafka.format.TestFormats.json;
import static espelho.source.kafka.format.TestFormats.message;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.deadletter.DeadLetter;
import espelho.lab.kafka.TestMessage;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TransformFormatTest {
  private static final String BY_FIELDS =
      "op: {field: /action, values: {INSERT: c, DELETE: d, PING: skip}}, schema: {constant: dbo}, table: {field: /entities/0}, row: {field: /data}";
  private static final String UPSERTS =
      "op: {constant: u}, schema: {constant: dbo}, table: {constant: item}";

  @TempDir Path folder;

  @Test
  void partsComeFromFields() {
    MessageFormat format = format(BY_FIELDS);
    assertThat(
            effects(
                format,
                message(null, "{'data':{'ID':1,'A':1.10},'entities':['item'],'action':'INSERT'}")))
        .containsExactly(effect(Op.CREATE, "{'ID':1,'A':'1.10'}"));
    assertThat(
            effects(
                format,
                message("{'by':1}", "{'action':'DELETE','entities':['item'],'data':{'ID':2}}")))
        .containsExactly(effect(Op.DELETE, "{'ID':2}"));
    assertThat(
            effects(
                format, message(null, "{'action':'u','entities':['item'],'data':'{\\'ID\\':3}'}")))
        .containsExactly(effect(Op.UPDATE, "{'ID':3}"));
    assertThat(effects(format, message(null, "{'action':'PING'}"))).isEmpty();
  }

  @Test
  void partsComeFromHeadersTheKeyAndTheTopicsName() {
    MessageFormat format =
        format(
            "op: {header: kind}, schema: {topic: 'e(.+)', values: {rp: dbo}}, table: {key_field: /of}, key: {header: id}");
    TestMessage message =
        TestMessage.raw(Map.of("kind", "c", "id", "007"), json("{'of':'item'}"), json("{'A':'x'}"));
    assertThat(effects(format, message)).containsExactly(effect(Op.CREATE, "{'ID':7,'A':'x'}"));
  }

  @Test
  void eachElementOfAnArrayIsAChangeAndTheMessagesKeyOnlyChoosesThePartition() {
    MessageFormat format = format(BY_FIELDS);
    String rows = "{'action':'%s','entities':['item'],'data':%s}";

    assertThat(
            effects(
                format,
                message("{'ID':1}", rows.formatted("INSERT", "[{'ID':'1'},'{\\'ID\\':2}']"))))
        .containsExactly(effect(Op.CREATE, "{'ID':1}"), effect(Op.CREATE, "{'ID':2}"));
    assertThat(
            effects(
                format,
                message("{'ID':1}", rows.formatted("DELETE", "'[{\\'ID\\':1},{\\'ID\\':2}]'"))))
        .containsExactly(effect(Op.DELETE, "{'ID':1}"), effect(Op.DELETE, "{'ID':2}"));
    assertThat(effects(format(UPSERTS), message("7", " [{'ID':1},{'ID':2}]"))).hasSize(2);
    assertThat(effects(format, message("{'batch':7}", rows.formatted("DELETE", "[]")))).isEmpty();
    assertThat(effects(format, message("{'ID':7}", rows.formatted("DELETE", "[]"))))
        .containsExactly(effect(Op.DELETE, "{'ID':7}"));
    for (String bad : List.of("null", "7", "[{'ID':2}]", "{'A':'secret'}")) {
      assertRefused(
          format, message("7", rows.formatted("DELETE", "[{'ID':1}," + bad + "]")), "dbo.item");
    }
  }

  @Test
  void onlyTheBadElementBecomesADeadLetter() {
    MessageFormat format =
        new TestFormats(folder)
            .open("format: custom, transform: {" + UPSERTS + "}", ITEM.withDeadLetters());

    assertThat(DebeziumFixtures.read(format, message(null, "[{'ID':1},{'ID':'x'},null,{'ID':3}]")))
        .map(event -> ((Change) event).shape().equals(DeadLetter.SHAPE))
        .containsExactly(false, true, true, false);
  }

  @Test
  void aTruncateIsAppliedOnlyWhereItsOrderIsCertain() {
    MessageFormatFactory formats =
        new TestFormats(folder)
            .of("format: custom, transform: {" + BY_FIELDS.replace("skip", "t") + "}", ITEM);
    TestMessage truncate = message(null, "{'action':'PING','entities':['item'],'data':null}");

    assertThat(DebeziumFixtures.read(formats.open(new InMemoryTopic(1)), truncate))
        .singleElement()
        .isInstanceOf(SourceEvent.Truncated.class);
    assertRefused(formats.open(new InMemoryTopic(2)), truncate, "2 partitions", "to skip");
  }

  @Test
  void keysArePairedWithRowsByPosition() {
    MessageFormat format = format(UPSERTS + ", row: {field: /rows}, key: {field: /ids}");

    assertThat(effects(format, message(null, "{'ids':[1,2],'rows':[{'A':'x'},{'A':'y'}]}")))
        .containsExactly(
            effect(Op.UPDATE, "{'ID':1,'A':'x'}"), effect(Op.UPDATE, "{'ID':2,'A':'y'}"));
    assertRefused(
        format, message(null, "{'ids':1,'rows':[{'A':'x'},{'A':'y'}]}"), "2 rows", "transform.key");
  }

  @Test
  void oldValuesRemoveChangedKeysRowByRow() {
    MessageFormat canal = format(UPSERTS + ", row: {field: /data}, before: {field: /old}");

    assertThat(
            effects(
                canal,
                message(
                    null,
                    "{'data':[{'ID':'3'},{'ID':'2'},{'ID':'8'},{'ID':'9'}],'old':[{'ID':'2'},{'ID':'1'},{'A':'x'},{'ID':9}]}")))
        .containsExactly(
            effect(Op.DELETE, "{'ID':2}"),
            effect(Op.CREATE, "{'ID':3}"),
            effect(Op.DELETE, "{'ID':1}"),
            effect(Op.CREATE, "{'ID':2}"),
            effect(Op.UPDATE, "{'ID':8}"),
            effect(Op.UPDATE, "{'ID':9}"));
    assertThat(effects(canal, message("{'ID':1}", "{'data':{'ID':2},'old':{'ID':1}}")))
        .containsExactly(effect(Op.DELETE, "{'ID':1}"), effect(Op.CREATE, "{'ID':2}"));
    assertRefused(canal, message(null, "{'data':[{'ID':2}],'old':[]}"), "transform.before");
    assertRefused(
        canal,
        message(null, "{'data':[{'ID':2},{'ID':1}],'old':[{'ID':1},{'ID':2}]}"),
        "trading keys");
  }

  @Test
  void aTombstoneMeansWhatTheSettingSays() {
    TestMessage tombstone = message("42", null);
    assertThat(effects(format(UPSERTS + ", key: {key_field: /}, tombstones: delete"), tombstone))
        .containsExactly(effect(Op.DELETE, "{'ID':42}"));
    assertThat(effects(format(BY_FIELDS + ", tombstones: skip"), tombstone)).isEmpty();
    assertRefused(format(BY_FIELDS), tombstone, "transform.tombstones");
    assertRefused(format(UPSERTS), tombstone, "has no row");
  }

  @Test
  void aMessageThatDoesNotFitIsRefusedWithTheSettingToCorrect() {
    MessageFormat format = format(BY_FIELDS);
    assertRefused(
        format, message(null, "{'action':'secret','entities':['item']}"), "transform.op.values");
    assertRefused(
        format,
        message(null, "{'action':'INSERT','entities':[]}"),
        "field /entities/0",
        "transform.table");
    assertRefused(format(UPSERTS + ", key: {key_field: /}"), message("\0\0\0*", "{}"), "binary");
    assertRefused(
        format(UPSERTS + ", row: {field: /}"),
        message(null, "'{\\'ID\\':1,\\'A\\':\\'\\ud800\\'}'"),
        "surrogate");
    assertRefused(
        format(UPSERTS + ", key: {field: /OLD}"),
        message(null, "{'OLD':1,'ID':2}"),
        "different rows");
  }

  @Test
  void whatASettingWouldReadIsNoDeadLetter() {
    TestMessage tombstone = message("42", null);
    assertStops(
        format(BY_FIELDS),
        message(null, "{'action':'secret','entities':['item']}"),
        "transform.op.values");
    assertStops(format(BY_FIELDS), tombstone, "transform.tombstones");
    assertStops(format(UPSERTS), tombstone, "transform.tombstones");
    assertStops(
        format(UPSERTS.replace("constant: u", "header: kind")), tombstone, "transform.tombstones");
    assertBecomesADeadLetter(
        format(BY_FIELDS), message(null, "{'action':'INSERT'}"), "transform.table");
  }

  @Test
  void aKeyOfOneValueStandsInForTheColumnThatTheRowLacks() {
    MessageFormat format = format(UPSERTS + ", tombstones: delete");
    for (String key : List.of("42", "'42'")) {
      assertThat(effects(format, message(key, "{'A':'x'}")))
          .containsExactly(effect(Op.UPDATE, "{'ID':42,'A':'x'}"));
      assertThat(effects(format, message(key, null)))
          .containsExactly(effect(Op.DELETE, "{'ID':42}"));
      assertThat(effects(format, message(key, "{'ID':7}")))
          .containsExactly(effect(Op.UPDATE, "{'ID':7}"));
      assertThat(
              effects(
                  format(BY_FIELDS),
                  message(key, "{'action':'DELETE','entities':['item'],'data':{'ID':7}}")))
          .containsExactly(effect(Op.DELETE, "{'ID':7}"));
    }
  }

  @Test
  void wrongSettingsAreAllNamed() {
    assertThat(
            new TestFormats(folder)
                .problems(
                    "format: custom, transform: {op: {field: action, values: {A: x}}, schema: {topic: '(a'}, key: {field: /a, header: b}}"))
        .contains(
            "JSON Pointer",
            "one of r, c, u, d, t, skip",
            "regular expression",
            "table is missing",
            "key must come from one place");
    assertThat(new TestFormats(folder).problems("format: custom")).contains("transform is missing");
  }

  private MessageFormat format(String transform) {
    return new TestFormats(folder).open("format: custom, transform: {" + transform + "}", ITEM);
  }

  private static String effect(Op op, String row) {
    return DebeziumFixtures.effect(op, ITEM, json(row));
  }
}
