package espelho.config;

import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;

/**
 * A target of type {@code kafka}.
 *
 * @param properties passed to every Kafka client
 * @param extendedShapes {@code shapes: ewkt}
 */
public record KafkaTargetSettings(
    String bootstrapServers,
    String topic,
    Map<String, SecretText> properties,
    boolean extendedShapes)
    implements TargetSettings {
  public static final String TYPE = "kafka";

  /** No transaction stays open between checkpoints, so any interval will do. */
  @Override
  public Duration flushInterval() {
    return ChronoUnit.FOREVER.getDuration();
  }

  @Override
  public String type() {
    return TYPE;
  }

  @Override
  public String defaultSchemaFor(TableName source) {
    return source.schema();
  }

  @Override
  public PostgresSettings requirePostgres(String pipeline) {
    throw new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "This needs a PostgreSQL target, and pipeline "
            + pipeline
            + " publishes to Kafka. Use the file of a pipeline that reads the topic.");
  }
}
