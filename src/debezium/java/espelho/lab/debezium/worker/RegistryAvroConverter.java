package espelho.lab.debezium.worker;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.utils.converter.avro.AvroData;
import io.apicurio.registry.utils.converter.avro.AvroDataConfig;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.storage.Converter;

/**
 * Writes a schema registry's wire format: a zero, the schema's id and the Avro body. {@link
 * AvroData} makes every decision about types and values.
 */
final class RegistryAvroConverter implements Converter {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final URI registry;
  private final Map<org.apache.avro.Schema, Integer> ids = new HashMap<>();
  private AvroData avroData;
  private String subjectSuffix;

  RegistryAvroConverter(URI registry) {
    this.registry = registry;
  }

  @Override
  public void configure(Map<String, ?> settings, boolean isKey) {
    avroData = new AvroData(new AvroDataConfig(settings));
    subjectSuffix = isKey ? "-key" : "-value";
  }

  @Override
  public byte[] fromConnectData(String topic, Schema schema, Object value) {
    if (value == null) {
      return null;
    }
    org.apache.avro.Schema avro = avroData.fromConnectSchema(schema);
    int id = ids.computeIfAbsent(avro, first -> register(topic + subjectSuffix, avro));
    ByteArrayOutputStream message = new ByteArrayOutputStream();
    message.writeBytes(ByteBuffer.allocate(5).put((byte) 0).putInt(id).array());
    Encoder body = EncoderFactory.get().directBinaryEncoder(message, null);
    try {
      new GenericDatumWriter<>(avro).write(avroData.fromConnectData(schema, value), body);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return message.toByteArray();
  }

  @Override
  public SchemaAndValue toConnectData(String topic, byte[] value) {
    throw new UnsupportedOperationException("A source connector only writes.");
  }

  private int register(String subject, org.apache.avro.Schema schema) {
    try {
      HttpURLConnection request =
          (HttpURLConnection)
              registry.resolve("/subjects/" + subject + "/versions").toURL().openConnection();
      request.setDoOutput(true);
      request.setRequestProperty("Content-Type", "application/vnd.schemaregistry.v1+json");
      try (OutputStream body = request.getOutputStream()) {
        JSON.writeValue(body, Map.of("schema", schema.toString()));
      }
      return JSON.readTree(request.getInputStream()).get("id").asInt();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
