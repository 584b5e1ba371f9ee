package espelho.lab.bench;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import espelho.lab.kafka.SchemaRegistryStandIn;
import espelho.lab.pipeline.PipelineYaml;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The same Debezium envelopes in Avro, or in JSON with their schemas. */
final class DebeziumMessages implements MessageLayout {
  static final String AVRO = "avro";
  static final String JSON_WITH_SCHEMAS = "json_with_schemas";

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String CONNECT_NAME = "connect.name";
  private static final String CONNECT_PARAMETERS = "connect.parameters";

  private final TableLayout layout;
  private final SchemaRegistryStandIn registry;
  private final Schema key;
  private final Schema row;
  private final Schema source;
  private final Schema envelope;
  private final Map<String, Integer> ids = new HashMap<>();
  private final Map<String, RawValue> connectSchemas = new HashMap<>();

  /** Avro if there is a registry, and JSON if it is null. */
  DebeziumMessages(TableLayout layout, SchemaRegistryStandIn registry) {
    this.layout = layout;
    this.registry = registry;
    Map<String, Schema> columns = new LinkedHashMap<>();
    layout.columns.forEach(column -> columns.put(column.name(), typeOf(column.type())));
    key = record("Key", Map.of("id", columns.get("id")));
    row = record("Value", columns);
    Map<String, Schema> origin = new LinkedHashMap<>();
    List.of("version", "connector", "name", "snapshot", "db", "sequence", "schema", "table")
        .forEach(name -> origin.put(name, Schema.create(Schema.Type.STRING)));
    List.of("ts_ms", "ts_us", "ts_ns", "txId", "lsn")
        .forEach(name -> origin.put(name, Schema.create(Schema.Type.LONG)));
    source = record("Source", origin);
    Map<String, Schema> members = new LinkedHashMap<>(Map.of("before", row));
    members.put("after", row);
    members.put("source", source);
    members.put("op", Schema.create(Schema.Type.STRING));
    envelope = record("Envelope", members);
  }

  @Override
  public void configure(PipelineYaml pipeline) {
    pipeline.source("format", "debezium");
    if (registry != null) {
      pipeline.source("encoding", "avro").source("schema_registry", Map.of("url", registry.url()));
    }
  }

  @Override
  public ProducerRecord<byte[], byte[]> message(String topic, RowEvent event) {
    GenericRecord id = new GenericData.Record(key);
    id.put("id", (long) event.id());
    GenericRecord image = new GenericData.Record(row);
    Object[] values = layout.values(event);
    for (int at = 0; at < (event.isDelete() ? 1 : values.length); at++) {
      image.put(at, datumOf(values[at]));
    }
    GenericRecord value = new GenericData.Record(envelope);
    value.put(event.isDelete() ? "before" : "after", image);
    value.put("source", sourceOf(event));
    value.put("op", String.valueOf(event.op()));
    return new ProducerRecord<>(topic, serialize(id), serialize(value));
  }

  private GenericRecord sourceOf(RowEvent event) {
    long micros = event.micros();
    List<Object> values =
        List.of(
            "3.8.0.Final",
            "postgresql",
            "bench",
            "false",
            "shop",
            "[\"" + micros + "\"]",
            TableLayout.SOURCE_SCHEMA,
            layout.tableOf(event.id()),
            micros / 1000,
            micros,
            micros * 1000,
            micros % 1_000_000,
            micros);
    GenericRecord record = new GenericData.Record(source);
    for (int at = 0; at < values.size(); at++) {
      record.put(at, values.get(at));
    }
    return record;
  }

  private byte[] serialize(GenericRecord record) {
    Schema schema = record.getSchema();
    if (registry != null) {
      int id = ids.computeIfAbsent(schema.getName(), first -> registry.register(schema.toString()));
      return SchemaRegistryStandIn.framed(id, schema, record);
    }
    Map<String, Object> message = new LinkedHashMap<>();
    message.put(
        "schema",
        connectSchemas.computeIfAbsent(
            schema.getName(), first -> new RawValue(connectSchemaOf(schema).toString())));
    message.put("payload", payloadOf(record));
    try {
      return JSON.writeValueAsBytes(message);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Object payloadOf(Object datum) {
    if (!(datum instanceof GenericRecord record)) {
      return datum;
    }
    Map<String, Object> fields = new LinkedHashMap<>();
    record
        .getSchema()
        .getFields()
        .forEach(field -> fields.put(field.name(), payloadOf(record.get(field.pos()))));
    return fields;
  }

  private static ObjectNode connectSchemaOf(Schema schema) {
    String type = schema.getType().getName();
    ObjectNode json =
        JSON.createObjectNode()
            .put(
                "type",
                Map.of("record", "struct", "int", "int32", "long", "int64")
                    .getOrDefault(type, type))
            .put("optional", true);
    if (schema.getProp(CONNECT_NAME) != null) {
      json.put("name", schema.getProp(CONNECT_NAME))
          .putPOJO("parameters", schema.getObjectProp(CONNECT_PARAMETERS));
    }
    if (schema.getType() == Schema.Type.RECORD) {
      for (Schema.Field field : schema.getFields()) {
        json.withArray("fields")
            .add(connectSchemaOf(field.schema().getTypes().get(1)).put("field", field.name()));
      }
    }
    return json;
  }

  private static Object datumOf(Object value) {
    if (value instanceof BigDecimal amount) {
      return ByteBuffer.wrap(amount.unscaledValue().toByteArray());
    } else if (value instanceof LocalDate date) {
      return (int) date.toEpochDay();
    }
    return value instanceof OffsetDateTime || value instanceof UUID ? value.toString() : value;
  }

  private static Schema typeOf(BenchColumn.Type type) {
    return switch (type) {
      case KEY -> Schema.create(Schema.Type.LONG);
      case TEXT -> Schema.create(Schema.Type.STRING);
      case COUNT -> Schema.create(Schema.Type.INT);
      case FLAG -> Schema.create(Schema.Type.BOOLEAN);
      case DATE -> named(Schema.Type.INT, "io.debezium.time.Date");
      case TIMESTAMP -> named(Schema.Type.STRING, "io.debezium.time.ZonedTimestamp");
      case GUID -> named(Schema.Type.STRING, "io.debezium.data.Uuid");
      case AMOUNT -> {
        Schema decimal = named(Schema.Type.BYTES, "org.apache.kafka.connect.data.Decimal");
        decimal.addProp(CONNECT_PARAMETERS, Map.of("scale", "2"));
        yield decimal;
      }
    };
  }

  private static Schema named(Schema.Type type, String name) {
    Schema schema = Schema.create(type);
    schema.addProp(CONNECT_NAME, name);
    return schema;
  }

  /** Every field is optional. */
  private static Schema record(String name, Map<String, Schema> types) {
    List<Schema.Field> fields = new ArrayList<>();
    types.forEach(
        (field, type) ->
            fields.add(
                new Schema.Field(
                    field, Schema.createUnion(Schema.create(Schema.Type.NULL), type))));
    return Schema.createRecord(name, null, null, false, fields);
  }
}
