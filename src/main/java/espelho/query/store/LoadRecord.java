package espelho.query.store;

import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.model.CheckFindings;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a query pipeline last loaded into a target table. It shows later whether someone has
 * recreated or truncated the table.
 *
 * @param suffix both {@code group_id_suffix} and {@code load_suffix}
 * @param usedSuffixes each {@code group_id_suffix} under which it has loaded the table, the latest
 *     last
 * @param basis null if the table was loaded by release 0.1.0, which did not record it
 * @param unfilled the columns that earlier rows were written without
 */
public record LoadRecord(
    String pipeline,
    String target,
    String suffix,
    List<String> usedSuffixes,
    List<String> columns,
    @Nullable Basis basis,
    List<String> unfilled,
    boolean truncated,
    LoadedMasks masks) {

  /** The table's storage, and the settings that the loaded rows depend on. */
  public record Basis(TableStorageIdentity storage, List<String> primaryKey, ZoneId zone) {}

  public boolean isReplacedBy(TableStorageIdentity now) {
    return basis != null && basis.storage.relation() != now.relation();
  }

  /** Whether some rows were written without this column. */
  public boolean lacks(String column) {
    return unfilled.contains(column) || !columns.contains(column);
  }

  public boolean isTruncatedIn(TableStorageIdentity now) {
    return truncated || (basis != null && now.isRewrittenSince(basis.storage));
  }

  /** The record after a full read. {@code filled} is false if existing rows were left alone. */
  public LoadRecord reloaded(boolean filled) {
    List<String> lacking = filled ? List.of() : unfilled;
    return new LoadRecord(
        pipeline, target, suffix, usedSuffixes, columns, basis, lacking, false, masks);
  }

  boolean isMasked() {
    return !masks.equals(LoadedMasks.NONE);
  }

  LoadRecord withMasks(LoadedMasks other) {
    return new LoadRecord(
        pipeline, target, suffix, usedSuffixes, columns, basis, unfilled, truncated, other);
  }

  /** The record once the user has filled these columns. */
  public LoadRecord filled(List<String> names) {
    List<String> lacking = unfilled.stream().filter(name -> !names.contains(name)).toList();
    return new LoadRecord(
        pipeline, target, suffix, usedSuffixes, columns, basis, lacking, truncated, masks);
  }

  /** Warns of rows or values that the table may lack. */
  public void warn(TableStorageIdentity now, CheckFindings findings) {
    if (isTruncatedIn(now)) {
      findings.warning(
          target
              + " was truncated or rewritten by someone else, so it may lack rows that were loaded before.",
          "Run verify, or change its load_suffix to read it again.");
    }
    if (!unfilled.isEmpty() && !isKeyless()) {
      findings.warning(
          describeLack(unfilled),
          "Run verify --repair, or load the table again under another load_suffix.");
    }
  }

  /** Nothing fills the old rows of a table without a key, so it is warned of only once. */
  public void warnOfColumnsAddedTo(LoadRecord last, CheckFindings findings) {
    List<String> added = unfilled.stream().filter(name -> !last.columns.contains(name)).toList();
    if (!added.isEmpty() && isKeyless()) {
      findings.warning(
          describeLack(added), "To load them too, empty the table and change its load_suffix.");
    }
  }

  private boolean isKeyless() {
    return basis != null && basis.primaryKey.isEmpty();
  }

  private String describeLack(List<String> names) {
    return "Rows that were loaded earlier into %s lack the values of %s."
        .formatted(target, String.join(", ", names));
  }
}
