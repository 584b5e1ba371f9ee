package espelho.model;

/** A place in an ordered log that can be read again. */
public sealed interface LogPosition extends SourcePosition permits KafkaOffset, Lsn {

  /** Names the log. Only positions of one log can be compared. */
  String log();

  boolean isAfter(LogPosition other);
}
