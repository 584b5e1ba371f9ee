package espelho.buffer;

import espelho.model.Change;
import espelho.model.SkippedCounts;
import espelho.model.SourcePosition;

/** Turns one table's changes between two barriers into batches. */
public interface ChangeBuffer {

  void add(Change change);

  /** Keeps a refused event's place in a history, and returns its position there; else nothing. */
  default String reserve(Change refused) {
    return "";
  }

  /** The source emptied the table. */
  void clear(SourcePosition origin);

  /** Emits what is left, and ends this folder's life. */
  SkippedCounts finish();
}
