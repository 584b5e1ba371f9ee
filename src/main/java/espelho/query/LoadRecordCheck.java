package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.commit.store.TableClaim;
import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Findings;
import espelho.query.plan.QueryTable;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadRecordTable;
import espelho.query.store.RunLog;
import espelho.query.store.RunScope;
import espelho.query.store.TableStorage;
import espelho.query.store.WatermarkStore;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One target table against the record of its earlier loads: what still holds, and what is new. */
final class LoadRecordCheck {

  private final QueryTable table;
  private final WatermarkStore state;
  private final LoadRecord.Basis basis;

  /** That of whichever pipeline loaded the table last. */
  private final @Nullable LoadRecord latest;

  private final @Nullable LoadRecord own;
  private LoadRecord next;
  private @Nullable LoadRecord saved;
  private @Nullable String voidReason;

  /** The records are the latest first. */
  LoadRecordCheck(
      PipelineSettings pipeline,
      QueryTable table,
      List<String> primaryKey,
      WatermarkStore state,
      TableStorage storage,
      List<LoadRecord> records) {

    this.table = table;
    this.state = state;
    basis =
        new LoadRecord.Basis(
            storage,
            primaryKey.stream()
                .map(field -> field.replace("\"", "").toLowerCase(Locale.ROOT))
                .sorted()
                .toList(),
            pipeline.sourceTimeZone());
    latest = records.stream().findFirst().orElse(null);
    own =
        records.stream()
            .filter(record -> record.pipeline().equals(pipeline.name()))
            .findFirst()
            .orElse(null);
    saved = latest;
    LoadRecord kept =
        latest != null && latest.suffix().equals(state.suffix()) && !latest.isReplacedBy(storage)
            ? latest
            : null;
    next =
        new LoadRecord(
            pipeline.name(),
            table.name().toString(),
            state.suffix(),
            Stream.concat(
                    usedSuffixes().stream().filter(used -> !used.equals(pipeline.suffix())),
                    Stream.of(pipeline.suffix()))
                .toList(),
            state.columns(),
            basis,
            kept == null ? List.of() : unfilled(kept),
            kept != null && kept.isTruncatedIn(storage));
  }

  WatermarkStore state() {
    return state;
  }

  long relation() {
    return basis.storage().relation();
  }

  /** Whether this pipeline would carry on from rows that it has loaded under this suffix. */
  boolean isResumed() {
    return own != null && own.suffix().equals(state.suffix());
  }

  List<String> usedSuffixes() {
    return own == null ? List.of() : own.usedSuffixes();
  }

  /** Stands in for a claim where the commit record has none. */
  Optional<TableClaim> lastLoader() {
    return Optional.ofNullable(latest)
        .map(
            record ->
                new TableClaim(
                    table.name(),
                    record.pipeline(),
                    record.usedSuffixes().get(record.usedSuffixes().size() - 1),
                    "",
                    false,
                    0));
  }

  /** Whether the mark and the finished windows say nothing of what the table now holds. */
  boolean isVoid() {
    return voidReason != null;
  }

  /**
   * @param streamed a change stream has claimed the table
   * @param trusted the user accepts the table as it is
   */
  void check(boolean streamed, boolean trusted, Findings findings) {
    if (latest == null) {
      return;
    }
    if (own != null && !isResumed() && !own.equals(latest)) {
      state.startOver();
    }
    if (latest.isReplacedBy(basis.storage()) && !trusted) {
      voidReason = "the target table was replaced";
      findings.warning(
          table.name()
              + " is not the table that was loaded: it was dropped and created again, or swapped.",
          "Its mark and its finished windows no longer hold, so it is read again. To accept it as it is, run once with --trust-target.");
    } else if (streamed && !(trusted && isResumed())) {
      voidReason = "another pipeline has loaded the table";
    }
    if (voidReason != null) {
      state.dropMark(voidReason);
    } else if (!trusted && isResumed()) {
      checkSettings(findings);
    }
    next.warn(basis.storage(), findings);
  }

  private void checkSettings(Findings findings) {
    LoadRecord.Basis before = requireNonNull(own).basis();
    if (before == null || table.settings().mode() == ExtractionSettings.Mode.FULL_REFRESH) {
      return;
    }
    String remedy =
        "Put it back, or change the table's load_suffix to load it again. To keep those rows as they are, run once with --trust-target.";
    if (!before.primaryKey().equals(basis.primaryKey())) {
      findings.problem(
          "The primary_key of %s has changed: its rows were loaded by %s."
              .formatted(table.name(), String.join(", ", before.primaryKey())),
          remedy);
    }
    List<String> zoned =
        table.zonedColumns().stream().filter(requireNonNull(own).columns()::contains).toList();
    if (!zoned.isEmpty() && !before.zone().getRules().equals(basis.zone().getRules())) {
      findings.problem(
          "source_time_zone has changed: %s of %s was loaded with %s."
              .formatted(String.join(", ", zoned), table.name(), before.zone()),
          remedy);
    }
  }

  /** Without windows, a table of current rows is read whole for a new column, and needs no flag. */
  private List<String> unfilled(LoadRecord kept) {
    boolean refilled =
        table.windowField() == null
            && table.settings().mode() != ExtractionSettings.Mode.APPEND
            && table.settings().mode() != ExtractionSettings.Mode.PERIOD_SNAPSHOT;
    return state.columns().stream()
        .filter(
            column ->
                kept.unfilled().contains(column) || (!refilled && !kept.columns().contains(column)))
        .toList();
  }

  /**
   * Before the first run. A load that has yet to publish is not recorded, so that its settings can
   * still be corrected.
   *
   * @param idle no run is due, as when every window is done
   */
  void begin(PostgresSession session, LoadRecordTable records, RunLog log, boolean idle)
      throws SQLException {
    if (voidReason != null) {
      state.voidSavedMark(session, voidReason);
      log.voidWindows(table.name());
    }
    if ((isResumed() || idle) && !next.equals(saved)) {
      records.save(next);
      saved = next;
    }
  }

  /** Within the transaction that publishes a run's rows. */
  void published(LoadRecordTable records, RunScope scope) throws SQLException {
    if (scope.wide() && scope.period() == null) {
      next = next.reloaded(table.settings().mode() != ExtractionSettings.Mode.APPEND);
    }
    if (!next.equals(saved)) {
      records.save(next);
    }
  }
}
