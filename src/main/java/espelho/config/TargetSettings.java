package espelho.config;

import espelho.model.TableName;
import java.io.Serializable;
import java.time.Duration;

/** The pipeline file's {@code target} section. Each type of target has a record of its own. */
public interface TargetSettings extends Serializable {
  /** Prefix of a target's own entries in the marker. It is stored, so it never changes. */
  String FACT_PREFIX = "published ";

  /** The value of {@code type}. */
  String type();

  /** The longest that a change may wait for its checkpoint. */
  Duration flushInterval();

  /** The target schema of a source table whose mapping names none. */
  String defaultSchemaFor(TableName source);

  /** These settings if they are PostgreSQL's. Any other target throws, naming the remedy. */
  PostgresSettings requirePostgres(String pipeline);
}
