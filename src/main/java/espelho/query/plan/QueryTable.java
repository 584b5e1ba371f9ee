package espelho.query.plan;

import espelho.config.ExtractionSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.model.ColumnType;
import espelho.model.NameMatching;
import espelho.model.TableName;
import espelho.query.job.StagingLayout;
import espelho.query.source.SourceField;
import espelho.query.source.SourceRelation;
import espelho.query.source.SqlCondition;
import espelho.query.source.ValueKind;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A mapped table, checked against both catalogues.
 *
 * @param windowField present exactly when the table is read in windows
 * @param order SQL over the staged columns that puts the row to keep first; null if duplicates are
 *     an error
 * @param seniority the same over the target's columns, where an older version of a row may be read
 *     after a newer one
 * @param uniqueKeys no two rows that are read can have the same key
 * @param definition what a mark or a finished window holds for; stored, so every release must spell
 *     it alike
 */
public record QueryTable(
    ExtractionSettings settings,
    String loadSuffix,
    SourceRelation source,
    CatalogTable target,
    Columns columns,
    StagingLayout layout,
    List<SourceField> watermark,
    @Nullable SourceField windowField,
    @Nullable String order,
    @Nullable String seniority,
    boolean uniqueKeys,
    String definition) {

  /**
   * The columns of a staging table.
   *
   * @param staged all of them
   * @param written those that the target has
   * @param ranks those that hold the ranks of the watermark's fields, or of the window's
   * @param period the one that stamps a period's copy
   */
  public record Columns(
      List<Column> staged,
      List<Column> written,
      List<Column> key,
      List<Column> ranks,
      @Nullable Column period) {

    /** Those that a user's SQL and rules can name. */
    public List<Column> visible() {
      return staged.stream().filter(column -> !ranks.contains(column)).toList();
    }

    public Optional<Column> named(String written) {
      List<Column> found = NameMatching.matching(written, visible(), Column::name);
      return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
    }
  }

  public TableName name() {
    return target.name();
  }

  /** Whether nothing but the window's column tells which version of a key is newer. */
  public boolean isRankedByWindow() {
    return windowField != null
        && settings.dedupOrder() == null
        && watermark.stream().allMatch(windowField::equals);
  }

  /** The written columns whose values depend on {@code source_time_zone}. */
  public List<String> zonedColumns() {
    return columns.written().stream().filter(this::isZoned).map(Column::name).toList();
  }

  private boolean isZoned(Column column) {
    ColumnType type = column.target().type();
    if (!Objects.requireNonNullElse(type.element(), type).name().matches("timestamptz|timetz")) {
      return false;
    }
    int field = columns.staged().indexOf(column);
    return field < layout.copied()
        ? layout.fields().get(field).kind() != ValueKind.INSTANT
            && !layout.fields().get(field).type().equals("timetz")
        : column.equals(columns.period());
  }

  public SqlCondition filter() {
    return SqlCondition.filter(settings.filter());
  }
}
