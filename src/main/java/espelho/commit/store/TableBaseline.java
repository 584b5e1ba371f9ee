package espelho.commit.store;

import espelho.model.TargetColumn;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What a table was loaded into and under, and what is known to be amiss with it since.
 *
 * @param id changes with the rest, so that a {@link Verification} counts only for what it saw
 * @param identity null until the rows go to the table itself
 * @param rewritten someone else has truncated or rewritten the table
 * @param incompleteColumns written now, and not ever since the load
 */
public record TableBaseline(
    String id,
    @Nullable TableIdentity identity,
    LoadSettings settings,
    boolean rewritten,
    Set<String> incompleteColumns) {

  /**
   * A clean {@code verify} of a table that had this baseline and these files.
   *
   * @param fields the source's columns that were compared
   */
  public record Verification(String baselineId, Set<Long> files, Set<String> fields) {}

  public TableBaseline {
    incompleteColumns = Collections.unmodifiableSet(new TreeSet<>(incompleteColumns));
  }

  static TableBaseline of(LoadSettings settings) {
    return new TableBaseline(UUID.randomUUID().toString(), null, settings, false, Set.of());
  }

  TableBaseline in(TableIdentity table) {
    return new TableBaseline(id, table, settings, rewritten, incompleteColumns);
  }

  TableBaseline backfilled() {
    return new TableBaseline(id, identity, settings, rewritten, Set.of());
  }

  /** For a target that has gone back in time, and may lack the rows that a verify saw. */
  TableBaseline unverified() {
    return new TableBaseline(
        UUID.randomUUID().toString(), identity, settings, rewritten, incompleteColumns);
  }

  /**
   * A table that has other files by now, as after a restored dump, is not the one that was
   * compared.
   */
  boolean isVerifiedBy(@Nullable Verification verification, @Nullable TableIdentity now) {
    return verification != null
        && now != null
        && verification.baselineId.equals(id)
        && now.files().containsAll(verification.files);
  }

  /**
   * The baseline for a run that goes on with this table and these settings.
   *
   * @param now null while the table is not yet the job's to fill
   */
  TableBaseline next(
      LoadSettings nextSettings,
      List<TargetColumn> columns,
      @Nullable TableIdentity now,
      @Nullable Verification verification) {
    boolean verified = isVerifiedBy(verification, now);
    boolean emptied =
        !verified
            && (rewritten || (identity != null && now != null && identity.wasRewrittenTo(now)));
    Set<String> incomplete = new TreeSet<>(verified ? Set.of() : incompleteColumns);
    incomplete.removeAll(settings.columnsFilledUnlike(nextSettings, columns));
    incomplete.addAll(nextSettings.columnsFilledUnlike(settings, columns));
    TableBaseline next = new TableBaseline(id, now, nextSettings, emptied, incomplete);
    return next.equals(this) && !verified ? this : next.unverified();
  }
}
