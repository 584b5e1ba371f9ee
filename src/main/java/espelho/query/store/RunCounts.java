package espelho.query.store;

import java.util.Locale;

/**
 * What happened to a run's rows.
 *
 * @param deduplicated dropped in favour of another version of their key, in staging or in the
 *     target
 * @param deleted removed from the target, or soft-deleted there
 */
public record RunCounts(
    long read, long deduplicated, long quarantined, long inserted, long updated, long deleted) {
  public static final RunCounts NONE = new RunCounts(0, 0, 0, 0, 0, 0);

  public RunCounts plus(RunCounts other) {
    return new RunCounts(
        read + other.read,
        deduplicated + other.deduplicated,
        quarantined + other.quarantined,
        inserted + other.inserted,
        updated + other.updated,
        deleted + other.deleted);
  }

  @Override
  public String toString() {
    return String.format(
            Locale.ROOT, "%,d read, %,d inserted, %,d updated", read, inserted, updated)
        + ifAny(deleted, "deleted")
        + ifAny(deduplicated, "deduplicated")
        + ifAny(quarantined, "quarantined");
  }

  private static String ifAny(long rows, String label) {
    return rows == 0 ? "" : String.format(Locale.ROOT, ", %,d %s", rows, label);
  }
}
