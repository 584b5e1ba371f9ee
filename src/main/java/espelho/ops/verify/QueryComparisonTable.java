package espelho.ops.verify;

import espelho.config.ExtractionSettings;
import espelho.config.QualitySettings;
import espelho.config.WindowSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.LiteralLossCheck;
import espelho.model.RowKey;
import espelho.model.SourceColumn;
import espelho.model.TableBinding;
import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource.Comparison;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.query.store.QuarantineReader;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * A source table without a change log. A difference is confirmed if the source returns the same row
 * twice, and the watermark does not show that the next run will read it.
 */
final class QueryComparisonTable implements ComparisonTable {
  private static final int READERS = 4;

  private final QueryComparisonSource source;
  private final TableBinding binding;
  private final QueryTable plan;
  private final TableComparisonReport report;
  private final List<SourceColumn> fields;
  private final List<SqlCondition> ranges;
  private long publications;
  private Optional<Watermark> watermark = Optional.empty();

  QueryComparisonTable(
      QueryComparisonSource source,
      TableBinding binding,
      QueryTable plan,
      TableComparisonReport report) {
    this.source = source;
    this.binding = binding;
    this.plan = plan;
    this.report = report;
    fields = List.copyOf(plan.copiedFields().values());
    plan.copiedFields().forEach((column, field) -> report.noteLossyType(column.target(), field));
    ranges =
        source.call(
            query -> query.ranges(plan.source(), plan.filter(), true, true, READERS), binding);
  }

  @Override
  public List<String> fields() {
    return fields.stream().map(SourceColumn::name).toList();
  }

  @Override
  public List<LiteralLossCheck> lossChecks(List<CatalogTable.Column> columns) {
    return plan.lossChecks();
  }

  @Override
  public long estimatedRows() {
    return 0;
  }

  @Override
  public int rangeCount() {
    return ranges.size();
  }

  @Override
  public void read(int part, Consumer<SourceRow> rows) {
    source.read(binding, plan.source(), fields, plan.filter().and(ranges.get(part)), rows);
  }

  @Override
  public void beginRecheck() {
    publications = source.succeededRuns(plan);
    source.requireSameMasks(binding);
    watermark = source.savedWatermark(plan);
  }

  @Override
  public void recheck(Map<RowKey, SuspectKey> suspects, SourceRowDigester digester) {
    beginRecheck();
    Set<SuspectKey> unchanged = new HashSet<>();
    Set<SuspectKey> present = new HashSet<>();
    readSuspects(
        suspects,
        inRanges(SqlCondition.ALWAYS),
        (suspect, row) ->
            digester.add(
                row,
                digest -> {
                  present.add(suspect);
                  suspect.matches |= digest.equals(suspect.target);
                  if (digest.equals(suspect.source)) {
                    unchanged.add(suspect);
                  }
                }));
    digester.flush();
    for (SuspectKey suspect : suspects.values()) {
      boolean absent = !present.contains(suspect);
      suspect.matches |= absent && suspect.target.equals(RowDigest.ABSENT);
      suspect.pending =
          absent ? !suspect.source.equals(RowDigest.ABSENT) : !unchanged.contains(suspect);
    }
    acceptFilteredOut(
        suspects.values().stream()
            .filter(suspect -> !suspect.matches && !suspect.pending && !present.contains(suspect))
            .toList());
    readSuspects(suspects, beyondMark(), (suspect, row) -> suspect.pending = true);
    readSuspects(
        suspects,
        outsideWindows(),
        (suspect, row) -> {
          if (!suspect.matches) {
            suspect.matches = true;
            report.outsideWindow += Math.max(1, suspect.sourceRows);
          }
        });
    endRecheck(
        suspects.values().stream()
            .anyMatch(it -> !it.matches && !it.pending && it.quarantineReason == null));
  }

  @Override
  public boolean keepsDeletedRows() {
    return plan.mode() == ExtractionSettings.Mode.APPEND;
  }

  @Override
  public void readUnloaded(Consumer<SourceRow> beyondMark, Consumer<SourceRow> outsideWindow) {
    beyondMark().forEach(part -> source.read(binding, plan.source(), fields, part, beyondMark));
    outsideWindows()
        .forEach(part -> source.read(binding, plan.source(), fields, part, outsideWindow));
  }

  @Override
  public void endRecheck(boolean differs) {
    source.requireUnrestricted(plan);
    if (differs && !keepsDeletedRows()) {
      report.note(
          watermark.isPresent()
              ? "A watermark sees no deletes, so a row that was deleted at the source counts as extra."
              : "A query has no change log, so a row that has changed at the source since the last run counts as a difference.");
    }
  }

  /** Accepts extra rows that only left the filter: an upsert keeps those, a snapshot does not. */
  private void acceptFilteredOut(List<SuspectKey> extra) {
    if (extra.isEmpty()
        || plan.mapping().shaping().filter() == null
        || plan.settings().mode().isSnapshot()) {
      return;
    }
    // Not by key ranges, which were computed for the filtered rows.
    readSuspects(
        SuspectKey.byKey(extra),
        List.of(SqlCondition.ALWAYS),
        (suspect, row) -> {
          suspect.matches = true;
          report.note("Target rows whose source row is outside the filter were not compared.");
        });
  }

  @Override
  public void flagSuperseded(Map<RowKey, SuspectKey> suspects) {
    if (source.succeededRuns(plan) != publications) {
      throw new InconclusiveException(
          "A run published this table during the repair, which therefore stopped. Verify again.");
    }
    source.requireUnrestricted(plan);
  }

  @Override
  public Optional<QuarantineReader> quarantine() {
    return Optional.of(source.quarantine());
  }

  @Override
  public boolean deletesSoftly() {
    return plan.settings().mode() == ExtractionSettings.Mode.SNAPSHOT_RECONCILE_SOFT_DELETE;
  }

  @Override
  public boolean deduplicates() {
    return plan.dedupOrder() != null;
  }

  @Override
  public Optional<String> reasonToKeepExtras() {
    return plan.settings().window() == null
        ? Optional.empty()
        : Optional.of(
            "Extra rows were not deleted, because they may lie outside the execution window.");
  }

  @Override
  public Optional<String> reasonNotToRepair() {
    if (keepsDeletedRows()) {
      return Optional.of(
          "Mode append is not repaired. To append the missing rows, change its load_suffix and run. Delete extra copies yourself.");
    }
    QualitySettings rules = plan.settings().quality();
    if (report.sourceRows == 0 && !plan.settings().allowEmpty()) {
      return Optional.of(
          "It was not repaired, because the source is empty. If that is right, set allow_empty: true.");
    }
    if (report.sourceRows < rules.minRows() && rules.onFail() != QualitySettings.OnFail.WARN) {
      return Optional.of(
          "It was not repaired, because the source has fewer rows than min_rows. Correct the source or the rule.");
    }
    return rules.onFail() == QualitySettings.OnFail.WARN
            || (rules.columns().isEmpty() && rules.expressions().isEmpty())
        ? Optional.empty()
        : Optional.of(
            "It was not repaired, because only a run applies its quality rules. Look in the quarantine, or read the table afresh.");
  }

  /** One condition for each key range, for its rows that pass the filter and {@code where}. */
  private List<SqlCondition> inRanges(SqlCondition where) {
    return ranges.stream().map(plan.filter().and(where)::and).toList();
  }

  private void readSuspects(
      Map<RowKey, SuspectKey> suspects,
      List<SqlCondition> parts,
      BiConsumer<SuspectKey, SourceRow> consumer) {
    for (SqlCondition part : parts) {
      source.read(binding, plan.source(), fields, part, SuspectKey.rowsOf(suspects, consumer));
    }
  }

  private List<SqlCondition> beyondMark() {
    return watermark
        .map(mark -> inRanges(compare(plan.watermark(), Comparison.AT_OR_BELOW, mark).negated()))
        .orElse(List.of());
  }

  /** The rows outside the configured time windows, which no run of this pipeline reads. */
  private List<SqlCondition> outsideWindows() {
    WindowSettings windows = plan.settings().window();
    SourceColumn field = plan.windowColumn();
    if (windows == null || field == null) {
      return List.of();
    }
    SqlCondition outside = source.call(query -> query.withoutWatermark(List.of(field)), binding);
    if (windows.start() != null) {
      Watermark start = Watermark.at(windows.start(), field.kind(), source.zone());
      outside = outside.or(compare(List.of(field), Comparison.BELOW, start));
    }
    if (windows.end() != null) {
      Watermark end = Watermark.at(windows.end(), field.kind(), source.zone());
      outside = outside.or(compare(List.of(field), Comparison.AT_OR_ABOVE, end));
    }
    return inRanges(outside);
  }

  private SqlCondition compare(List<SourceColumn> columns, Comparison side, Watermark watermark) {
    return source.call(query -> query.compare(columns, side, watermark), binding);
  }
}
