package espelho.model;

/** The rows written to one table. {@code ignored} are load rows whose key was already there. */
public record WriteCounts(long loaded, long ignored, long upserted, long deleted) {
  public static final WriteCounts NOTHING = new WriteCounts(0, 0, 0, 0);

  public WriteCounts plus(WriteCounts other) {
    return new WriteCounts(
        loaded + other.loaded,
        ignored + other.ignored,
        upserted + other.upserted,
        deleted + other.deleted);
  }
}
