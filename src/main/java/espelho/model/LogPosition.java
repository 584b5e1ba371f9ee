package espelho.model;

/** A position in an ordered, replayable log: a Kafka partition or SQL Server's change log. */
public sealed interface LogPosition extends SourcePosition permits KafkaOffset, Lsn {

  /** Names the log. Only positions of one log can be compared. */
  String log();

  boolean isAfter(LogPosition other);
}
