package espelho.model;

/**
 * What was left out on the way to the target.
 *
 * @param ignoredRows load rows whose key had already come
 */
public record SkippedCounts(long ignoredRows, long droppedFields, long removedNuls) {

  public static final SkippedCounts NOTHING = new SkippedCounts(0, 0, 0);

  public static final SkippedCounts ONE_IGNORED = new SkippedCounts(1, 0, 0);

  public SkippedCounts counting(Change change) {
    boolean whole = change.droppedFields() == 0 && change.removedNuls() == 0;
    return whole ? this : plus(new SkippedCounts(0, change.droppedFields(), change.removedNuls()));
  }

  public SkippedCounts plus(SkippedCounts other) {
    return new SkippedCounts(
        ignoredRows + other.ignoredRows,
        droppedFields + other.droppedFields,
        removedNuls + other.removedNuls);
  }
}
