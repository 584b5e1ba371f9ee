package espelho.commit.store;

import espelho.model.TargetColumn;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The physical table and the settings that a table was loaded with, and the known reasons why it
 * may have become incomplete since.
 *
 * @param id renewed when the baseline changes, so that an older {@link Verification} no longer
 *     counts
 * @param identity null until rows are written to the live table
 * @param rewritten someone else has truncated or rewritten the table
 * @param incompleteColumns columns that are written now, but were not at some time since the load
 */
public record LoadedTableBaseline(
    String id,
    @Nullable TableIdentity identity,
    LoadSettings settings,
    boolean rewritten,
    Set<String> incompleteColumns) {

  /** A clean {@code verify} of these source fields, in a table with this baseline and files. */
  public record Verification(String baselineId, Set<Long> files, Set<String> fields) {}

  public LoadedTableBaseline {
    incompleteColumns = Collections.unmodifiableSet(new TreeSet<>(incompleteColumns));
  }

  static LoadedTableBaseline of(LoadSettings settings) {
    return new LoadedTableBaseline(UUID.randomUUID().toString(), null, settings, false, Set.of());
  }

  LoadedTableBaseline withIdentity(TableIdentity table) {
    return new LoadedTableBaseline(id, table, settings, rewritten, incompleteColumns);
  }

  LoadedTableBaseline backfilled() {
    return new LoadedTableBaseline(id, identity, settings, rewritten, Set.of());
  }

  /** Invalidates earlier verifications, as when a restored target may lack the verified rows. */
  LoadedTableBaseline unverified() {
    return new LoadedTableBaseline(
        UUID.randomUUID().toString(), identity, settings, rewritten, incompleteColumns);
  }

  /** A verification is void once the table's files have changed, as after a restored dump. */
  boolean isVerifiedBy(@Nullable Verification verification, @Nullable TableIdentity now) {
    return verification != null
        && now != null
        && verification.baselineId.equals(id)
        && now.files().containsAll(verification.files);
  }

  /** The baseline for a run that resumes. {@code now} is null until the table is live. */
  LoadedTableBaseline next(
      LoadSettings nextSettings,
      List<TargetColumn> columns,
      @Nullable TableIdentity now,
      @Nullable Verification verification) {
    boolean verified = isVerifiedBy(verification, now);
    boolean nowRewritten =
        !verified
            && (rewritten || (identity != null && now != null && identity.wasRewrittenTo(now)));
    Set<String> incomplete = new TreeSet<>(verified ? Set.of() : incompleteColumns);
    incomplete.removeAll(settings.columnsNotFilledBy(nextSettings, columns));
    incomplete.addAll(nextSettings.columnsNotFilledBy(settings, columns));
    LoadedTableBaseline next =
        new LoadedTableBaseline(id, now, nextSettings, nowRewritten, incomplete);
    return next.equals(this) && !verified ? this : next.unverified();
  }
}
