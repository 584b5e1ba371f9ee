package espelho.query.plan;

import espelho.config.ExtractionSettings;
import espelho.config.QualitySettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.WireType;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Checks a table without a key, whose rows are told apart by their values and their number.
 *
 * @param copied the source column for each target column
 */
record KeylessTableCheck(
    ExtractionSettings settings,
    SourceTable source,
    CatalogTable target,
    Map<Column, SourceColumn> copied,
    CheckFindings findings) {

  /** These round a watermark, or cannot be compared. */
  private static final Set<WireType> UNFIT_FOR_BOUNDS =
      Set.of(WireType.FLOAT4, WireType.FLOAT8, WireType.JSON, WireType.JSONB, WireType.LITERAL);

  /**
   * @param bounding the source columns that select a run's rows
   * @param extras the staged columns that the target lacks
   */
  void run(List<SourceColumn> bounding, Collection<Column> extras) {
    if (copied.isEmpty()) {
      findings.problem(
          "No column of %s has a column in %s.".formatted(source.name(), target.name()),
          "Correct target_table, or name the target's columns under columns.");
    }
    if (settings.dedupOrder() != null) {
      findings.problem(
          "dedup_order_expr chooses among the rows of one key, and %s has no primary_key."
              .formatted(source.name()),
          "Set primary_key, or remove dedup_order_expr.");
    }
    target.indexes().forEach(this::warnOfUniqueIndex);
    if (settings.mode() == ExtractionSettings.Mode.APPEND) {
      bounding.forEach(this::requireInTarget);
      refuseQuarantineByExtras(extras);
    }
  }

  /** With it, equal rows are always read together, and so can be counted. */
  private void requireInTarget(SourceColumn field) {
    if (copied.entrySet().stream()
        .noneMatch(
            it ->
                it.getValue().equals(field)
                    && !UNFIT_FOR_BOUNDS.contains(it.getKey().target().type().wireType()))) {
      findings.problem(
          "Without primary_key, mode append needs the exact values of %s in %s, to tell a new row from an earlier one that looks the same."
              .formatted(field.name(), target.name()),
          "Copy it to a column of type %s, or set primary_key.".formatted(field.postgresType()));
    }
  }

  private void refuseQuarantineByExtras(Collection<Column> extras) {
    if (!extras.isEmpty() && settings.quality().onFail() == QualitySettings.OnFail.QUARANTINE) {
      findings.problem(
          "A quality rule names %s, which %s lacks, so without primary_key a replay could not tell which rows were appended."
              .formatted(SqlNames.join(extras, ", ", Column::name), target.name()),
          "Add it to the target, set primary_key, or use filter instead.");
    }
  }

  /** An index on a column that the target fills itself, such as a serial number, is harmless. */
  private void warnOfUniqueIndex(CatalogTable.UniqueIndex index) {
    List<SourceColumn> fields =
        copied.entrySet().stream()
            .filter(it -> index.ordinals().contains((long) it.getKey().target().ordinal()))
            .map(Map.Entry::getValue)
            .toList();
    if (fields.size() == index.ordinals().size()
        && source.uniqueKeys().stream().noneMatch(fields::containsAll)) {
      findings.warning(
          "%s has no primary_key, so a row that repeats a value in the unique index %s of %s fails its run."
              .formatted(source.name(), index.name(), target.name()),
          "Drop the index, or set primary_key.");
    }
  }
}
