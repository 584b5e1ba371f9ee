package espelho.source.kafka.format;

import static espelho.source.kafka.format.DebeziumFixtures.ITEM;
import static espelho.source.kafka.format.TestFormats.json;
import static espelho.source.kafka.format.TestFormats.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.config.KafkaSourceSettings;
import espelho.encode.TestMasks;
import espelho.lab.kafka.TestMessage;
import espelho.model.Change;
import espelho.model.Mask;
import espelho.model.Op;
import espelho.model.TableBinding;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The source's own key, {@code OWN}, has no column in the target. */
class KeyHandoverTest {
  private final InMemoryTopic topic = new InMemoryTopic(1);
  private MessageFormatFactory formats;
  private MessageFormat format;

  @BeforeEach
  void open(@TempDir Path folder) {
    formats = new TestFormats(folder).of("format: debezium", ITEM);
    format = formats.open(topic);
  }

  @Test
  void aRowThatLeavesAKeySparesTheRowThatHasTakenIt() {
    assertThat(topic.effects(format, event(7, 10, 1, 2))).containsExactly(delete(1), insert(2));
    assertThat(topic.effects(format, event(7, 20, 2, 2))).isEmpty();
    assertThat(topic.effects(format, event(7, 20, 2, 1))).containsExactly(insert(1));
    assertThat(topic.effects(format, event(7, 30, null, 3))).containsExactly(insert(3));
    assertThat(topic.effects(format, event(7, 40, 3, null))).isEmpty();
    assertThat(topic.effects(format, event(7, 10, 2, null))).containsExactly(delete(2));
    assertThat(topic.effects(format, event(8, 50, 3, null))).containsExactly(delete(3));
  }

  @Test
  void aReaderThatStartsWithinATransactionReadsOnlyThatOneAgain() {
    topic.deliver(format, event(5, 90, null, 9));
    topic.deliver(format, event(6, 60, null, 4));
    topic.deliver(format, event(7, 10, 1, 2));
    topic.deliver(format, message(null, "{'ts_ms':1}"));
    topic.deliver(format, event(7, 30, null, 3));
    assertThat(topic.messagesReread()).isZero();

    MessageFormat restarted = formats.open(topic);

    assertThat(topic.effects(restarted, event(7, 20, 2, 1))).containsExactly(insert(1));
    assertThat(topic.effects(restarted, event(7, 40, 3, null))).isEmpty();
    assertThat(topic.effects(restarted, event(7, 70, 4, null))).containsExactly(delete(4));
    assertThat(topic.messagesReread()).isEqualTo(4);
  }

  @Test
  void aKeyThatNamesNoSourceRowHoldsNothingBack() {
    String event =
        "{'op':'%s','source':{'schema':'dbo','table':'item','txId':7},'before':%s,'after':%s}";
    topic.deliver(format, message("{'event':1}", event.formatted("c", null, "{'ID':1}")));
    assertThat(
            topic.effects(format, message("{'event':2}", event.formatted("d", "{'ID':1}", null))))
        .containsExactly(delete(1));

    topic.deliver(format, event(7, 10, null, 2));
    assertThat(
            topic.deliver(
                format,
                message(
                    "{'OWN':11}", event.formatted("u", "{'OWN':10,'ID':2}", "{'OWN':11,'ID':2}"))))
        .hasSize(1);
    assertThat(topic.effects(format, event(7, 11, 2, null))).containsExactly(delete(2));
  }

  @Test
  void aReaderThatGetsAPartitionBackLooksAtWhatAnotherHasRead() {
    topic.deliver(format, event(6, 90, null, 9));
    topic.deliver(formats.open(topic), event(7, 10, 1, 2));

    format.partitionsAssigned();

    assertThat(topic.effects(format, event(7, 20, 2, 1))).containsExactly(insert(1));
  }

  @Test
  void aTransactionThatChangesMoreKeysThanTheBufferHoldsStopsTheJob() {
    KafkaSourceSettings settings = formats.settings();
    MessageFormat small =
        new MessageFormatFactory(
                DebeziumFixtures.pipeline(settings, false), settings, formats.bindings(), Map.of())
            .open(topic);
    int fit = (1 << 20) / 160;
    InMemoryTopic other = new InMemoryTopic("other", 1);
    for (int row = 1; row <= fit; row++) {
      other.deliver(small, event(6, row, row, -row));
    }
    for (int row = 1; row <= fit; row++) {
      topic.deliver(small, event(7, row, row, -row));
    }

    assertThatThrownBy(
            () -> topic.deliver(new DeadLetteringFormat(small, false), event(7, 0, 0, 1)))
        .hasMessageContainingAll("Raise buffer_mb", "load_suffix");
  }

  @Test
  void anOwnKeyThatIsRedactedTellsNoRowsApartSoItsRowsAreTrackedToo() {
    TableBinding masked =
        DebeziumFixtures.table("dbo.item", "id int4", "own text")
            .withShaping(TestMasks.shaping(Map.of("OWN", Mask.REDACT)));
    MessageFormat reader =
        new MessageFormatFactory(formats.pipeline(), formats.settings(), List.of(masked), Map.of())
            .open(topic);

    topic.deliver(reader, event(7, 10, 1, 2));

    assertThat(topic.deliver(reader, event(7, 20, 2, 1)))
        .extracting(change -> ((Change) change).op())
        .containsExactly(Op.CREATE);
  }

  private static TestMessage event(int transaction, int own, Integer before, Integer after) {
    String op = before == null ? "c" : after == null ? "d" : "u";
    String image = "{'OWN':" + own + ",'ID':%s}";
    return message(
        "{'OWN':" + own + "}",
        "{'op':'"
            + op
            + "','source':{'schema':'dbo','table':'item','txId':"
            + transaction
            + "},'before':"
            + image.formatted(before)
            + ",'after':"
            + image.formatted(after)
            + "}");
  }

  private static String insert(int id) {
    return DebeziumFixtures.effect(Op.CREATE, ITEM, json("{'ID':" + id + "}"));
  }

  private static String delete(int id) {
    return DebeziumFixtures.effect(Op.DELETE, ITEM, json("{'ID':" + id + "}"));
  }
}
