package espelho.source.kafka.format;

import static espelho.source.kafka.format.DebeziumFixtures.ITEM;
import static espelho.source.kafka.format.DebeziumFixtures.assertRefused;
import static espelho.source.kafka.format.DebeziumFixtures.effect;
import static espelho.source.kafka.format.DebeziumFixtures.effects;
import static espelho.source.kafka.format.DebeziumFixtures.table;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.TestMessage;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.TableBinding;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;

class FlatFormatTest {
  private static final String ROW = "{\"ID\":1,\"A\":\"secret\"}";

  private final MessageFormat format = format(false, ITEM);

  private static MessageFormat format(boolean skipUnmapped, TableBinding... tables) {
    return new FlatFormat(
        new MessageTableResolver(List.of(tables), ZoneOffset.UTC, skipUnmapped, table -> true));
  }

  @Test
  void eachOpHasItsEffect() {
    Map.of("r", Op.READ, "c", Op.CREATE, "u", Op.UPDATE)
        .forEach(
            (code, op) ->
                assertThat(effects(format, TestMessage.of(code + " dbo.item {\"ID\":1} " + ROW)))
                    .containsExactly(effect(op, ITEM, ROW)));
  }

  @Test
  void lagCountsFromTheSourcesCommitWhereAHeaderGivesIt() {
    Map.of("1700000000123", 1_700_000_000_123L, "yesterday", 0L, "9".repeat(19), 0L)
        .forEach(
            (header, millis) -> {
              ConsumerRecord<byte[], byte[]> message =
                  new ConsumerRecord<>("erp", 0, 0, null, ROW.getBytes(StandardCharsets.UTF_8));
              Map.of("op", "c", "schema", "dbo", "table", "item", "source_commit_ms", header)
                  .forEach(
                      (name, value) ->
                          message.headers().add(name, value.getBytes(StandardCharsets.UTF_8)));

              assertThat(
                      ((Change) format.read(message, DebeziumFixtures.HERE).get(0)).sourceMillis())
                  .isEqualTo(millis);
            });
  }

  @Test
  void aDeleteGoesByItsKeyAndFailingThatByItsValue() {
    for (String line :
        List.of(
            "{\"ID\":1}", "{\"ID\":1} ", "{\"ID\":1} {\"ID\":2}", " " + ROW, "tenant-7 " + ROW)) {
      assertThat(effects(format, TestMessage.of("d dbo.item " + line)))
          .containsExactly(effect(Op.DELETE, ITEM, ROW));
    }
    assertRefused(format, TestMessage.of("d dbo.item "), "has no key");
    assertRefused(format, TestMessage.of("d dbo.item {\"A\":\"secret\"}"), "key column id");
  }

  @Test
  void theKeyCompletesARowThatLacksItsColumns() {
    for (String value :
        List.of("{\"A\":\"secret\"}", "{\"A\":\"secret\"}", "{\"A\":\"secret\",\"id\":1}")) {
      assertThat(effects(format, TestMessage.of("u dbo.item {\"ID\":1,\"A\":0} " + value)))
          .containsExactly(effect(Op.UPDATE, ITEM, ROW));
    }
    assertRefused(
        format, TestMessage.of("u dbo.item {\"B\":1} {\"A\":\"secret\"}"), "key column id");
  }

  @Test
  void aKeyThatNamesAnotherRowIsRefused() {
    assertRefused(
        format,
        TestMessage.of("u dbo.item {\"ID\":1} {\"ID\":12,\"A\":\"secret\"}"),
        "different rows");
  }

  @Test
  void aKeyThatIsFormattedDifferentlyOrOnlyPartitionsIsAccepted() {
    for (String key : List.of("{\"id\":\"1\"}", "{\"TENANT\":7}", "tenant-7", "{broken", "")) {
      assertThat(effects(format, TestMessage.of("u dbo.item " + key + " " + ROW)))
          .containsExactly(effect(Op.UPDATE, ITEM, ROW));
    }
  }

  @Test
  void aMalformedMessageIsRefusedWithItsPlaceAndWithoutItsValues() {
    assertRefused(
        format,
        TestMessage.raw(Map.of("op", "c"), null, ROW),
        "no header schema and no header table");
    assertRefused(format, TestMessage.of("secret dbo.item {} " + ROW), "none of r, c, u and d");
    assertRefused(format, TestMessage.of("c dbo.item {\"ID\":1}"), "has no row");
    assertRefused(format, TestMessage.of("c dbo.item {\"ID\":1} {\"A\":secret}"), "not valid JSON");
  }

  @Test
  void aRepeatedHeaderMustAgreeWithItself() {
    assertThat(effects(format, withHeadersOf("c dbo.item {}")))
        .containsExactly(effect(Op.CREATE, ITEM, ROW));
    assertRefused(format, withHeadersOf("d dbo.item {}"), "header op is repeated");
  }

  @Test
  void aTableIsFoundWithoutRegardToCaseWhereThatIsUnambiguous() {
    TableBinding upper = table("dbo.ITEM", "id int4");
    assertThat(effects(format, TestMessage.of("c DBO.Item {} " + ROW)))
        .containsExactly(effect(Op.CREATE, ITEM, ROW));
    MessageFormat both = format(true, ITEM, upper);
    assertThat(effects(both, TestMessage.of("c dbo.ITEM {} " + ROW)))
        .containsExactly(effect(Op.CREATE, upper, ROW));
    assertRefused(both, TestMessage.of("c dbo.Item {} " + ROW), "dbo.item", "dbo.ITEM");
  }

  @Test
  void anUnmappedTableIsRefusedOrSkippedEvenIfItsNameHashesLikeAMappedOne() {
    assertRefused(
        format, TestMessage.of("c dbo.other {} " + ROW), "dbo.other", "unmapped_tables: skip");
    MessageFormat skipping = format(true, table("dbo.Aa", "id int4"));
    assertThat(effects(skipping, TestMessage.of("c dbo.Aa {} " + ROW))).hasSize(1);
    assertThat(effects(skipping, TestMessage.of("c dbo.BB {} " + ROW))).isEmpty();
  }

  private static TestMessage withHeadersOf(String line) {
    TestMessage message = TestMessage.of("c dbo.item {} " + ROW);
    return new TestMessage(
        Stream.concat(message.headers().stream(), TestMessage.of(line).headers().stream()).toList(),
        message.key(),
        message.value(),
        null);
  }
}
