package espelho.lab.debezium.worker;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Does the work of a Kafka Connect worker for the connectors in a folder's {@code connectors.json}.
 * It exits on any failure, and when its standard input closes, so it never outlives its parent.
 */
final class WorkerMain {
  private WorkerMain() {}

  public static void main(String[] arguments) throws IOException {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(error));
    Path folder = Path.of(arguments[0]);
    JsonNode plan = new ObjectMapper().readTree(folder.resolve("connectors.json").toFile());
    Producer<byte[], byte[]> producer =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", plan.get("bootstrapServers").asText()),
            new ByteArraySerializer(),
            new ByteArraySerializer());
    URI registry = URI.create(plan.get("registryUrl").asText());
    for (JsonNode connector : plan.get("connectors")) {
      List<RecordSerializer> outputs = new ArrayList<>();
      connector.get("outputs").forEach(it -> outputs.add(new RecordSerializer(it, registry)));
      Properties properties = new Properties();
      properties.putAll(RecordSerializer.settings(connector.get("properties")));
      Path published = folder.resolve(properties.getProperty("name") + ".published");
      new Thread(
              DebeziumEngine.create(Connect.class)
                  .using(properties)
                  .using((success, message, error) -> fail(new IOException(message, error)))
                  .notifying(event -> publish(event.value(), outputs, producer, published))
                  .build())
          .start();
    }
    System.in.transferTo(OutputStream.nullOutputStream());
    Runtime.getRuntime().halt(0);
  }

  /** A logical decoding message is the parent's request to confirm all that came before it. */
  private static void publish(
      SourceRecord record,
      List<RecordSerializer> outputs,
      Producer<byte[], byte[]> producer,
      Path published) {
    if (record.value() instanceof Struct value && value.schema().field("message") != null) {
      producer.flush();
      try {
        Files.createFile(published);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return;
    }
    for (RecordSerializer output : outputs) {
      output.serialize(record).ifPresent(it -> producer.send(it, (sent, error) -> fail(error)));
    }
  }

  private static void fail(Throwable error) {
    if (error != null) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
