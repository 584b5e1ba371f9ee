package espelho.model;

import java.io.Serializable;

/** Where in the source an event was read. {@code toString} is meant for error messages. */
public sealed interface SourcePosition extends Serializable
    permits SourcePosition.Snapshot, LogPosition {

  SourcePosition SNAPSHOT = new Snapshot();

  /** Read from the table itself, so reading it again may give other values. */
  record Snapshot() implements SourcePosition {
    @Override
    public String toString() {
      return "the source table's snapshot";
    }
  }
}
