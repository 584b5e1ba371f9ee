package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.TableClaim;
import espelho.config.ExtractionSettings.Mode;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.CheckFindings;
import espelho.query.plan.QueryTable;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadRecordTable;
import espelho.query.store.LoadedMasks;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunTargetScope;
import espelho.query.store.WatermarkStore;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Checks one target table against its {@link LoadRecord}s, to decide whether the saved watermark
 * and finished windows still apply, and keeps the record up to date.
 */
final class LoadRecordCheck {

  private final QueryTable table;
  private final WatermarkStore watermarks;
  private final KeptRowsCheck keptRows;
  private final LoadRecord.Basis basis;

  /** The record of whichever pipeline loaded the table last. */
  private final @Nullable LoadRecord latest;

  private final @Nullable LoadRecord own;
  private LoadRecord next;
  private @Nullable LoadRecord saved;
  private @Nullable String invalidReason;

  /** {@code records} are ordered latest first. */
  LoadRecordCheck(
      PipelineSettings pipeline,
      PostgresSession session,
      QueryTable table,
      WatermarkStore watermarks,
      TableStorageIdentity storage,
      List<LoadRecord> records) {
    this.table = table;
    this.watermarks = watermarks;
    keptRows = new KeptRowsCheck(session, table);
    List<String> key =
        table.mapping().primaryKey().stream()
            .map(field -> field.replace("\"", "").toLowerCase(Locale.ROOT))
            .sorted()
            .toList();
    basis = new LoadRecord.Basis(storage, key, pipeline.sourceTimeZone());
    latest = records.stream().findFirst().orElse(null);
    own =
        records.stream()
            .filter(it -> it.pipeline().equals(pipeline.name()))
            .findFirst()
            .orElse(null);
    saved = latest;
    String suffix = watermarks.suffix();
    LoadRecord kept =
        latest != null && latest.suffix().equals(suffix) && !latest.isReplacedBy(storage)
            ? latest
            : null;
    List<String> suffixes = new ArrayList<>(usedSuffixes());
    suffixes.removeIf(pipeline.suffix()::equals);
    suffixes.add(pipeline.suffix());
    next =
        new LoadRecord(
            pipeline.name(),
            table.name().toString(),
            suffix,
            suffixes,
            watermarks.columns(),
            basis,
            unfilled(kept),
            kept != null && kept.isTruncatedIn(storage),
            LoadedMasks.of(table.mapping().shaping()));
  }

  WatermarkStore watermarks() {
    return watermarks;
  }

  long relation() {
    return basis.storage().relation();
  }

  /** Whether this pipeline would resume from rows that it has loaded under this suffix. */
  boolean isResumed() {
    return own != null && own.suffix().equals(watermarks.suffix());
  }

  /** The suffix of this pipeline's last load, if a run would begin another. */
  Optional<String> replacedSuffix() {
    return Optional.ofNullable(own).filter(any -> !isResumed()).map(LoadRecord::suffix);
  }

  List<String> usedSuffixes() {
    return own == null ? List.of() : own.usedSuffixes();
  }

  /** The last loader as a claim, for a table that has no claim in the control schema. */
  Optional<TableClaim> lastLoader() {
    if (latest == null) {
      return Optional.empty();
    }
    String suffix = latest.usedSuffixes().get(latest.usedSuffixes().size() - 1);
    return Optional.of(new TableClaim(table.name(), latest.pipeline(), suffix, "", false, 0));
  }

  /** Whether the watermark and the finished windows are invalid for what the table holds. */
  boolean isInvalidated() {
    return invalidReason != null;
  }

  /**
   * @param streamed a change stream has claimed the table
   * @param trusted the user accepts the table as it is
   */
  void check(boolean streamed, boolean trusted, CheckFindings findings) {
    if (latest == null || (streamed && !masksHaveChanged())) {
      keptRows.checkUnrecordedRows(findings);
    }
    if (latest == null) {
      return;
    }
    checkMasks(latest, trusted, findings);
    if (trusted && table.appendsWithoutKey()) {
      next = next.filled(table.columns().bounds().stream().map(Column::name).toList());
    }
    keptRows.checkBounds(next.unfilled(), findings);
    if (!rezoned(latest).isEmpty()) {
      keptRows.checkNewZone(findings);
    }
    if (own != null && !isResumed() && !own.equals(latest)) {
      watermarks.startOver();
    }
    if (latest.isReplacedBy(basis.storage()) && !trusted) {
      invalidReason = "the target table was replaced";
      findings.warning(
          table.name()
              + " is not the table that was loaded: it was dropped and created again, or swapped.",
          "Its mark and its finished windows no longer hold, so it is read again. To accept it as it is, run once with --trust-target.");
    } else if (streamed && !(trusted && isResumed())) {
      invalidReason = "another pipeline has loaded the table";
    }
    if (invalidReason != null) {
      watermarks.discard(invalidReason);
    } else if (!trusted && isResumed()) {
      checkSettings(findings);
    }
    next.warn(basis.storage(), findings);
    next.warnOfColumnsAddedTo(latest, findings);
  }

  /** No trust spares the new load, since the old rows would show what the new masks hide. */
  private void checkMasks(LoadRecord last, boolean trusted, CheckFindings findings) {
    if (!masksHaveChanged()) {
      return;
    }
    if (last.suffix().equals(watermarks.suffix())) {
      CheckFindings.Finding changed = last.masks().changedTo(next.masks(), table.name());
      findings.problem(changed.what(), changed.remedy());
    } else {
      watermarks.startOver();
      keptRows.checkNewMasks(last, trusted, findings);
    }
  }

  private boolean masksHaveChanged() {
    return latest != null && !latest.masks().equals(next.masks());
  }

  private void checkSettings(CheckFindings findings) {
    LoadRecord.Basis before = requireNonNull(own).basis();
    if (before == null || table.mode() == Mode.FULL_REFRESH) {
      return;
    }
    String remedy =
        "Put it back, or change the table's load_suffix to load it again. To keep those rows as they are, run once with --trust-target.";
    if (!before.primaryKey().equals(basis.primaryKey())) {
      findings.problem(
          "The primary_key of %s has changed: its rows were loaded %s."
              .formatted(
                  table.name(),
                  before.primaryKey().isEmpty()
                      ? "without one"
                      : "by " + String.join(", ", before.primaryKey())),
          remedy);
    }
    List<String> zoned = rezoned(requireNonNull(own));
    if (!zoned.isEmpty() && !table.appendsWithoutKey()) {
      findings.problem(
          "source_time_zone has changed: %s of %s was loaded with %s."
              .formatted(String.join(", ", zoned), table.name(), before.zone()),
          remedy);
    }
  }

  /** The columns that were loaded under another time zone, on which their values depend. */
  private List<String> rezoned(LoadRecord record) {
    LoadRecord.Basis before = record.basis();
    return before == null || before.zone().getRules().equals(basis.zone().getRules())
        ? List.of()
        : table.zonedColumns().stream().filter(record.columns()::contains).toList();
  }

  /**
   * The columns that old rows lack values for. A table of current rows without windows has none: a
   * new column makes it be read whole.
   */
  private List<String> unfilled(@Nullable LoadRecord kept) {
    if (latest != null && table.appendsWithoutKey()) {
      // Runs need these to recognize the old rows, under any suffix and in any copy of the table.
      List<String> lacking = watermarks.columns().stream().filter(latest::lacks).toList();
      return lacking.isEmpty() || keptRows.hasRows() ? lacking : List.of();
    } else if (kept == null) {
      return List.of();
    }
    boolean refilled =
        table.windowColumn() == null
            && table.mode() != Mode.APPEND
            && table.mode() != Mode.PERIOD_SNAPSHOT;
    return watermarks.columns().stream()
        .filter(
            name -> kept.unfilled().contains(name) || (!refilled && !kept.columns().contains(name)))
        .toList();
  }

  /**
   * Called before the first run. A load that has not published yet is not recorded, so that its
   * settings can still be corrected.
   *
   * @param idle no run is due, as when every window is done
   */
  void begin(PostgresSession session, LoadRecordTable records, QueryRunLog log, boolean idle)
      throws SQLException {
    if (invalidReason != null) {
      watermarks.invalidateSaved(session, invalidReason);
      log.invalidateWindows(table.name());
    }
    if ((isResumed() || idle) && !masksHaveChanged() && !next.equals(saved)) {
      records.save(next);
      saved = next;
    }
  }

  /** Updates the record, in the transaction that publishes a run's rows. */
  void published(LoadRecordTable records, RunTargetScope scope) throws SQLException {
    if (scope.unbounded() && scope.period() == null) {
      next = next.reloaded(table.mode() != Mode.APPEND);
    }
    if (!next.equals(saved)) {
      records.save(next);
    }
  }
}
