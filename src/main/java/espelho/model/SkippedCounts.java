package espelho.model;

import java.io.Serializable;

/** What was left out on the way. {@code ignoredRows} are load rows whose key had already come. */
public record SkippedCounts(long ignoredRows, long droppedFields, long removedNuls)
    implements Serializable {

  public static final SkippedCounts NOTHING = new SkippedCounts(0, 0, 0);

  public static final SkippedCounts ONE_IGNORED = new SkippedCounts(1, 0, 0);

  public SkippedCounts plusSkippedIn(Change change) {
    boolean nothingSkipped = change.droppedFields() == 0 && change.removedNuls() == 0;
    return nothingSkipped
        ? this
        : plus(new SkippedCounts(0, change.droppedFields(), change.removedNuls()));
  }

  public SkippedCounts plus(SkippedCounts other) {
    return new SkippedCounts(
        ignoredRows + other.ignoredRows,
        droppedFields + other.droppedFields,
        removedNuls + other.removedNuls);
  }
}
