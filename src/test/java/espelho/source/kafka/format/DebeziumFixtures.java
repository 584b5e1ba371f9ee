package espelho.source.kafka.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.config.KafkaEncoding;
import espelho.config.KafkaFormat;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.PostgresSettings;
import espelho.config.SecretText;
import espelho.deadletter.DeadLetter;
import espelho.encode.TableEncoder;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.model.Change;
import espelho.model.ColumnNameRules;
import espelho.model.ColumnType;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.TupleLayout;
import espelho.source.kafka.KafkaChangeSource;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;

/** Tables, settings and messages for the Kafka input's tests. */
public final class DebeziumFixtures {
  public static final KafkaOffset HERE = new KafkaOffset("erp", 3, 17);
  public static final TableBinding ITEM = table("dbo.item", "id int4", "a text");

  private DebeziumFixtures() {}

  /** Columns are written {@code name type}, and the first is the key. */
  public static TableBinding table(String name, String... columns) {
    List<TargetColumn> all = new ArrayList<>();
    for (String column : columns) {
      String[] words = column.split(" ", -1);
      all.add(new TargetColumn(all.size() + 1, words[0], type(words[1]), false, false, false));
    }
    String[] parts = name.split("\\.", 2);
    return new TableBinding(
        new TableName(parts[0], parts[1]),
        new TableName("public", parts[1]),
        all,
        all.subList(0, 1),
        ColumnNameRules.AS_IS);
  }

  private static ColumnType type(String name) {
    return new ColumnType(
        name,
        name,
        name.equals("bit") ? 10 : -1,
        false,
        name.startsWith("_") ? type(name.substring(1)) : null);
  }

  public static KafkaSourceSettings settings(
      String servers, Map<String, String> properties, String... topics) {
    Map<String, SecretText> written = new HashMap<>();
    written.put("partition.discovery.interval.ms", new SecretText("100"));
    properties.forEach((name, value) -> written.put(name, new SecretText(value)));
    return new KafkaSourceSettings(
        servers, List.of(topics), written, KafkaFormat.FLAT, KafkaEncoding.JSON);
  }

  /** A lenient pipeline skips unmapped tables and allows a partial history. */
  public static PipelineSettings pipeline(KafkaSourceSettings settings, boolean lenient) {
    PostgresSettings unused =
        new PostgresSettings(
            "localhost",
            5432,
            "replica",
            new SecretText("u"),
            new SecretText("p"),
            "disable",
            null,
            Map.of(),
            "public",
            1,
            Duration.ZERO,
            Duration.ZERO,
            1,
            "espelho",
            PostgresSettings.CommitRecordMode.AUTO,
            false,
            PostgresSettings.ApplyMode.ATOMIC);
    return new PipelineSettings(
        "erp",
        "v1",
        null,
        "",
        Duration.ofSeconds(1),
        null,
        ZoneOffset.UTC,
        1 << 20,
        0,
        lenient,
        lenient,
        0,
        settings,
        unused,
        List.of(),
        List.of());
  }

  public static KafkaChangeSource input(KafkaSourceSettings settings, boolean lenient) {
    return new KafkaChangeSource(pipeline(settings, lenient), settings, List.of(ITEM));
  }

  public static KafkaChangeSource input(TestTopic... topics) {
    String[] names = Arrays.stream(topics).map(TestTopic::name).toArray(String[]::new);
    return input(settings(KafkaBroker.shared().bootstrapServers(), Map.of(), names), false);
  }

  public static String[] inserts(int... ids) {
    return Arrays.stream(ids)
        .mapToObj(id -> "c dbo.item {\"ID\":%d} {\"ID\":%d}".formatted(id, id))
        .toArray(String[]::new);
  }

  public static int idOf(Change change) {
    return ByteBuffer.wrap(change.tuple()).getInt(TupleLayout.HEADER_BYTES + Integer.BYTES);
  }

  public static Producer<byte[], byte[]> transactionalProducer() {
    Producer<byte[], byte[]> producer =
        KafkaBroker.shared().newProducer(Map.of("transactional.id", UUID.randomUUID().toString()));
    producer.initTransactions();
    return producer;
  }

  /** Begins a transaction and sends these rows to partition 0; the caller ends it. */
  public static void begin(Producer<byte[], byte[]> producer, TestTopic topic, int... ids) {
    producer.beginTransaction();
    for (String line : inserts(ids)) {
      producer.send(TestMessage.of(line).toPartition(0).toRecord(topic.name()));
    }
    producer.flush();
  }

  static ConsumerRecord<byte[], byte[]> received(String topic, TestMessage message) {
    var received =
        new ConsumerRecord<>(
            topic, HERE.partition(), HERE.offset(), message.key(), message.value());
    message.headers().forEach(received.headers()::add);
    return received;
  }

  static List<SourceEvent> read(MessageFormat format, TestMessage message) {
    return format.read(received(HERE.topic(), message), HERE);
  }

  /** An event in a form that can be compared: what it does to which table, with which bytes. */
  static String effect(SourceEvent event) {
    return event instanceof Change change
        ? change.op()
            + " "
            + change.table()
            + " "
            + change.shape().fields().stream().map(RowShape.Field::name).toList()
            + " "
            + HexFormat.of().formatHex(change.tuple())
        : event.toString();
  }

  /** The effect that this flat row has. */
  static String effect(Op op, TableBinding table, String row) {
    return effect(
        new TableEncoder(table, ZoneOffset.UTC).encodeJson(op, row.getBytes(UTF_8), HERE, 0));
  }

  static List<String> effects(MessageFormat format, TestMessage message) {
    return read(format, message).stream().map(DebeziumFixtures::effect).toList();
  }

  /** Refused even under {@code on_bad_record: dead_letter}. */
  static void assertStops(MessageFormat format, TestMessage message, String... mentions) {
    assertRefused(new DeadLetteringFormat(format, false), message, mentions);
  }

  /** Refused, but under {@code on_bad_record: dead_letter} the job goes on. */
  static void assertBecomesADeadLetter(
      MessageFormat format, TestMessage message, String... mentions) {
    assertRefused(format, message, mentions);
    assertThat(read(new DeadLetteringFormat(format, false), message))
        .singleElement()
        .extracting("shape")
        .isEqualTo(DeadLetter.SHAPE);
  }

  /** Tests put the word "secret" in their rows. */
  public static void assertRefused(MessageFormat format, TestMessage message, String... mentions) {
    assertThatThrownBy(() -> read(format, message))
        .isInstanceOfSatisfying(
            EspelhoException.class,
            e -> assertThat(e.kind()).isEqualTo(EspelhoException.Kind.BAD_RECORD))
        .hasMessageContaining("topic erp, partition 3, offset 17")
        .hasMessageContainingAll(mentions)
        .hasMessageNotContaining("secret")
        .hasNoCause();
  }
}
