package espelho.model;

import java.io.Serializable;

/** Where in the source something was read. {@code toString} is written for error messages. */
public sealed interface SourcePosition extends Serializable
    permits SourcePosition.Snapshot, LogPosition {

  SourcePosition SNAPSHOT = new Snapshot();

  /** Read from the table itself: reading it again later may give another answer. */
  record Snapshot() implements SourcePosition {
    @Override
    public String toString() {
      return "the source table's snapshot";
    }
  }
}
