package espelho.buffer;

import espelho.model.Change;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;

/** Turns one table's changes between two checkpoint barriers into batches. */
public interface ChangeBuffer {

  void add(Change change);

  /** Reserves and returns a rejected event's history position; empty in the other modes. */
  default String reserveHistoryPosition(Change rejected) {
    return "";
  }

  /** Handles a truncation of the source table. */
  void truncate(SourcePosition position);

  /** Emits what is still buffered. The buffer must not be used afterwards. */
  SkippedCounts finish();
}
