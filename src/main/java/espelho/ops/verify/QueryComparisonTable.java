package espelho.ops.verify;

import espelho.config.ExtractionSettings;
import espelho.config.QualitySettings;
import espelho.config.WindowSettings;
import espelho.model.Findings;
import espelho.model.RowKey;
import espelho.model.SourceColumn;
import espelho.model.TableBinding;
import espelho.model.TargetColumn;
import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.source.FieldMappingCheck;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * A source table without a change log. A difference stands if the source gives the same row twice,
 * and no watermark says that the next run will bring it.
 */
final class QueryComparisonTable implements ComparisonTable {
  private static final int READERS = 4;

  private final QueryComparisonSource origin;
  private final TableBinding binding;
  private final QueryTable plan;
  private final TableReport report;
  private final List<SourceColumn> fields;
  private final List<SqlCondition> ranges;
  private long publications;

  QueryComparisonTable(
      QueryComparisonSource origin, TableBinding binding, QueryTable plan, TableReport report) {
    this.origin = origin;
    this.binding = binding;
    this.plan = plan;
    this.report = report;
    // A field that is bound for a generated column, or for none, is not even read.
    Map<TargetColumn, String> routes =
        new FieldMappingCheck(binding, plan.source().columnNames(), new Findings()).route();
    routes.keySet().removeIf(TargetColumn::generated);
    fields =
        plan.source().columns().stream()
            .filter(field -> routes.containsValue(field.name()))
            .toList();
    ranges =
        origin.ask(
            source -> source.ranges(plan.source(), plan.filter(), true, true, READERS), binding);
  }

  @Override
  public List<String> fields() {
    return fields.stream().map(SourceColumn::name).toList();
  }

  @Override
  public long estimatedRows() {
    return 0;
  }

  @Override
  public int parts() {
    return ranges.size();
  }

  @Override
  public void read(int part, Consumer<SourceRow> rows) {
    origin.read(binding, plan.source(), fields, plan.filter().and(ranges.get(part)), rows);
  }

  @Override
  public void recheck(Map<RowKey, SuspectKey> suspects, SourceRowDigester digests) {
    publications = origin.publications(plan);
    Optional<Watermark> mark = origin.mark(plan);
    Set<SuspectKey> unchanged = new HashSet<>();
    Set<SuspectKey> present = new HashSet<>();
    DigestBuffer buffer = new DigestBuffer(digests);
    among(
        suspects,
        SqlCondition.ALWAYS,
        (suspect, row) ->
            buffer.add(
                row,
                (same, digest) -> {
                  present.add(suspect);
                  suspect.matches |= digest.equals(suspect.target);
                  if (digest.equals(suspect.source)) {
                    unchanged.add(suspect);
                  }
                }));
    buffer.flush();
    for (SuspectKey suspect : suspects.values()) {
      boolean absent = !present.contains(suspect);
      suspect.matches |= absent && suspect.target.equals(RowDigest.ABSENT);
      suspect.pending =
          absent ? !suspect.source.equals(RowDigest.ABSENT) : !unchanged.contains(suspect);
    }
    excuseFilteredOut(
        suspects.values().stream()
            .filter(suspect -> !suspect.matches && !suspect.pending && !present.contains(suspect))
            .toList());
    if (mark.isPresent()) {
      among(
          suspects,
          compare(plan.watermark(), QuerySource.Side.AT_OR_BELOW, mark.get()).negated(),
          (suspect, row) -> suspect.pending = true);
    }
    outsideWindows()
        .ifPresent(
            outside ->
                among(
                    suspects,
                    outside,
                    (suspect, row) -> {
                      if (!suspect.matches) {
                        suspect.matches = true;
                        report.countOutsideWindow(Math.max(1, suspect.sourceRows));
                      }
                    }));
    if (suspects.values().stream().anyMatch(suspect -> !suspect.matches && !suspect.pending)) {
      report.note(
          mark.isPresent()
              ? "A watermark sees no deletes, so a row that was deleted at the source counts as extra."
              : "A query has no change log, so a row that has changed at the source since the last run counts as a difference.");
    }
  }

  /** An upsert keeps a row that has stopped matching the filter, where a snapshot removes it. */
  private void excuseFilteredOut(List<SuspectKey> extra) {
    if (extra.isEmpty()
        || plan.settings().filter() == null
        || plan.settings().mode().isSnapshot()) {
      return;
    }
    Map<RowKey, SuspectKey> byKey = SuspectKey.byKey(extra);
    // Not by ranges, which were cut for the filtered rows.
    among(
        byKey,
        List.of(SqlCondition.ALWAYS),
        (suspect, row) -> {
          suspect.matches = true;
          report.note("Target rows whose source row is outside the filter were not compared.");
        });
  }

  @Override
  public void markOvertaken(Map<RowKey, SuspectKey> suspects) {
    if (origin.publications(plan) != publications) {
      throw new InconclusiveException(
          "A run published this table during the repair, which therefore stopped. Verify again.");
    }
  }

  @Override
  public boolean deletesSoftly() {
    return plan.settings().mode() == ExtractionSettings.Mode.SNAPSHOT_RECONCILE_SOFT_DELETE;
  }

  @Override
  public boolean deduplicates() {
    return plan.order() != null;
  }

  @Override
  public Optional<String> keepsExtras() {
    return plan.settings().windowing() == null
        ? Optional.empty()
        : Optional.of(
            "Extra rows were not deleted, because they may lie outside the execution window.");
  }

  @Override
  public Optional<String> unrepairable() {
    QualitySettings rules = plan.settings().quality();
    if (report.sourceRows() == 0 && !plan.settings().allowEmpty()) {
      return Optional.of(
          "It was not repaired, because the source is empty. If that is right, set allow_empty: true.");
    }
    if (report.sourceRows() < rules.minRows() && rules.onFail() != QualitySettings.OnFail.WARN) {
      return Optional.of(
          "It was not repaired, because the source has fewer rows than min_rows. Correct the source or the rule.");
    }
    return rules.onFail() == QualitySettings.OnFail.WARN
            || (rules.columns().isEmpty() && rules.expressions().isEmpty())
        ? Optional.empty()
        : Optional.of(
            "It was not repaired, because only a run applies its quality rules. Look in the quarantine, or read the table afresh.");
  }

  private void among(
      Map<RowKey, SuspectKey> suspects,
      SqlCondition where,
      BiConsumer<SuspectKey, SourceRow> taker) {
    among(suspects, ranges.stream().map(plan.filter().and(where)::and).toList(), taker);
  }

  private void among(
      Map<RowKey, SuspectKey> suspects,
      List<SqlCondition> parts,
      BiConsumer<SuspectKey, SourceRow> taker) {
    for (SqlCondition part : parts) {
      origin.read(
          binding,
          plan.source(),
          fields,
          part,
          row -> {
            SuspectKey suspect = row.change() == null ? null : suspects.get(row.change().key());
            if (suspect != null) {
              taker.accept(suspect, row);
            }
          });
    }
  }

  /** The rows that no run of this file is meant to read. */
  private Optional<SqlCondition> outsideWindows() {
    WindowSettings windows = plan.settings().windowing();
    SourceColumn field = plan.windowField();
    if (windows == null || field == null) {
      return Optional.empty();
    }
    SqlCondition outside = origin.ask(source -> source.unmarked(List.of(field)), binding);
    if (windows.start() != null) {
      outside =
          outside.or(
              compare(
                  List.of(field),
                  QuerySource.Side.BELOW,
                  Watermark.at(windows.start(), field.kind(), origin.zone())));
    }
    if (windows.end() != null) {
      outside =
          outside.or(
              compare(
                  List.of(field),
                  QuerySource.Side.AT_OR_ABOVE,
                  Watermark.at(windows.end(), field.kind(), origin.zone())));
    }
    return Optional.of(outside);
  }

  private SqlCondition compare(List<SourceColumn> marked, QuerySource.Side side, Watermark mark) {
    return origin.ask(source -> source.compare(plan.source(), marked, side, mark), binding);
  }
}
