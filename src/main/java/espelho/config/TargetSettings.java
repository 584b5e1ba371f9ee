package espelho.config;

import java.io.Serializable;
import java.time.Duration;

/** The file's {@code target} section, whose keys depend on its type. */
public sealed interface TargetSettings extends Serializable
    permits PostgresSettings, KafkaTargetSettings {

  /** The longest that a change may wait for its checkpoint. */
  Duration flushInterval();

  /** The longest that one write is expected to take. */
  Duration queryTimeout();
}
