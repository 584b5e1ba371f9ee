package espelho.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.config.KafkaSettings;
import espelho.config.Pipeline;
import espelho.config.PostgresSettings;
import espelho.config.Setting;
import espelho.encode.TableEncoder;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.Message;
import espelho.lab.kafka.Topic;
import espelho.model.Change;
import espelho.model.ColumnRules;
import espelho.model.ColumnType;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.Letter;
import espelho.model.Op;
import espelho.model.RowShape;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.Tuples;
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
final class Fixtures {
  static final KafkaOffset HERE = new KafkaOffset("erp", 3, 17);
  static final TableBinding ITEM = table("dbo.item", "id int4", "a text");

  private Fixtures() {}

  /** Columns are written {@code name type}, and the first is the key. */
  static TableBinding table(String name, String... columns) {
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
        ColumnRules.AS_IS);
  }

  private static ColumnType type(String name) {
    return new ColumnType(
        name,
        name,
        name.equals("bit") ? 10 : -1,
        false,
        name.startsWith("_") ? type(name.substring(1)) : null);
  }

  static KafkaSettings settings(String servers, Map<String, String> properties, String... topics) {
    Map<String, Setting> written = new HashMap<>();
    written.put("partition.discovery.interval.ms", new Setting("100"));
    properties.forEach((name, value) -> written.put(name, new Setting(value)));
    return new KafkaSettings(servers, List.of(topics), written);
  }

  /** A lenient pipeline skips unmapped tables and allows a partial history. */
  static Pipeline pipeline(KafkaSettings settings, boolean lenient) {
    PostgresSettings unused =
        new PostgresSettings(
            "localhost",
            5432,
            "replica",
            new Setting("u"),
            new Setting("p"),
            "disable",
            null,
            Map.of(),
            "public",
            1,
            Duration.ZERO,
            Duration.ZERO,
            1,
            "espelho",
            PostgresSettings.CommitRecordMode.AUTO);
    return new Pipeline(
        "erp",
        "v1",
        null,
        "",
        Duration.ofSeconds(1),
        null,
        ZoneOffset.UTC,
        1 << 20,
        lenient,
        lenient,
        0,
        settings,
        unused,
        List.of());
  }

  static KafkaInput input(KafkaSettings settings, boolean lenient) {
    return new KafkaInput(pipeline(settings, lenient), settings, List.of(ITEM));
  }

  static KafkaInput input(Topic... topics) {
    String[] names = Arrays.stream(topics).map(Topic::name).toArray(String[]::new);
    return input(settings(KafkaBroker.shared().bootstrapServers(), Map.of(), names), false);
  }

  static String[] inserts(int... ids) {
    return Arrays.stream(ids)
        .mapToObj(id -> "c dbo.item {\"ID\":%d} {\"ID\":%d}".formatted(id, id))
        .toArray(String[]::new);
  }

  static int idOf(Change change) {
    return ByteBuffer.wrap(change.tuple()).getInt(Tuples.HEADER_BYTES + Integer.BYTES);
  }

  static Producer<byte[], byte[]> transactionalProducer() {
    Producer<byte[], byte[]> producer =
        KafkaBroker.shared().newProducer(Map.of("transactional.id", UUID.randomUUID().toString()));
    producer.initTransactions();
    return producer;
  }

  /** Begins a transaction and sends these rows to partition 0; the caller ends it. */
  static void begin(Producer<byte[], byte[]> producer, Topic topic, int... ids) {
    producer.beginTransaction();
    for (String line : inserts(ids)) {
      producer.send(Message.of(line).toPartition(0).toRecord(topic.name()));
    }
    producer.flush();
  }

  static ConsumerRecord<byte[], byte[]> received(String topic, Message message) {
    var received =
        new ConsumerRecord<>(
            topic, HERE.partition(), HERE.offset(), message.key(), message.value());
    message.headers().forEach(received.headers()::add);
    return received;
  }

  static List<SourceEvent> read(MessageFormat format, Message message) {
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

  static List<String> effects(MessageFormat format, Message message) {
    return read(format, message).stream().map(Fixtures::effect).toList();
  }

  /** Refused even under {@code on_bad_record: dead_letter}. */
  static void assertStops(MessageFormat format, Message message, String... mentions) {
    assertRefused(new RefusedMessages.Lenient(format), message, mentions);
  }

  /** Refused, but under {@code on_bad_record: dead_letter} the job goes on. */
  static void assertBecomesALetter(MessageFormat format, Message message, String... mentions) {
    assertRefused(format, message, mentions);
    assertThat(read(new RefusedMessages.Lenient(format), message))
        .singleElement()
        .extracting("shape")
        .isEqualTo(Letter.SHAPE);
  }

  /** Tests put the word "secret" in their rows. */
  static void assertRefused(MessageFormat format, Message message, String... mentions) {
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
