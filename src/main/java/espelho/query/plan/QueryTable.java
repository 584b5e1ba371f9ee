package espelho.query.plan;

import espelho.config.ExtractionSettings;
import espelho.config.ExtractionSettings.Mode;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.catalog.LiteralLossCheck;
import espelho.model.IdentifierNames;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import espelho.model.TableName;
import espelho.query.job.StagingLayout;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The plan for one table of a query source, checked against the source's and the target's catalogs.
 *
 * @param source without the keys that it must not be split by
 * @param windowColumn present exactly when the table is read in windows
 * @param dedupOrder an ORDER BY list over the staged columns that sorts the row to keep first; null
 *     if duplicates are an error
 * @param versionOrder the same order over the target's columns, if an older version of a row may be
 *     read after a newer one
 * @param uniqueKeys no two rows that are read can have the same key
 * @param definition identifies the query that a watermark or a finished window is valid for; it is
 *     stored, so its format must not change
 */
public record QueryTable(
    TableMapping mapping,
    SourceTable source,
    CatalogTable target,
    Columns columns,
    StagingLayout layout,
    List<LiteralLossCheck> lossChecks,
    List<SourceColumn> watermark,
    @Nullable SourceColumn windowColumn,
    @Nullable String dedupOrder,
    @Nullable String versionOrder,
    boolean uniqueKeys,
    String definition) {

  /**
   * The columns of a staging table.
   *
   * @param staged all of them
   * @param written those that the target has
   * @param key none for a table without a key
   * @param ranks those that hold the {@linkplain SourceTypeCategory#rank ranks} of the watermark's
   *     or the window's columns
   * @param bounds the written ones that hold the fields by which a run's rows are selected
   * @param period the one that says which period a row belongs to
   */
  public record Columns(
      List<Column> staged,
      List<Column> written,
      List<Column> key,
      List<Column> ranks,
      List<Column> bounds,
      @Nullable Column period) {

    /** The columns that a user's SQL and quality rules can refer to. */
    public List<Column> visible() {
      return staged.stream().filter(column -> !ranks.contains(column)).toList();
    }

    public Optional<Column> named(String written) {
      List<Column> found = IdentifierNames.matchingInPostgres(written, visible(), Column::name);
      return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
    }
  }

  public ExtractionSettings settings() {
    return Objects.requireNonNull(mapping.extraction());
  }

  public Mode mode() {
    return settings().mode();
  }

  public boolean isKeyless() {
    return columns.key().isEmpty();
  }

  /** Whether the target has a unique index on exactly the key. */
  public boolean hasKeyIndex() {
    Set<Long> key =
        columns.key().stream().map(it -> (long) it.target().ordinal()).collect(Collectors.toSet());
    return target.indexes().stream().anyMatch(index -> Set.copyOf(index.ordinals()).equals(key));
  }

  /** Whether a run recognizes the rows that were appended before by all their values. */
  public boolean appendsWithoutKey() {
    return isKeyless() && mode() == Mode.APPEND;
  }

  public TableName name() {
    return target.name();
  }

  /** The source columns that a run reads. */
  public QuerySource.Fields fields() {
    List<SourceColumn> keys = new ArrayList<>(watermark);
    Optional.ofNullable(windowColumn).ifPresent(keys::add);
    for (int i = 0; i < layout.copied(); i++) {
      if (columns.key().contains(columns.staged().get(i))) {
        keys.add(layout.fields().get(i));
      }
    }
    return new QuerySource.Fields(source, layout.fields(), keys);
  }

  /** The field that each target column is copied from, in the target's order. */
  public Map<Column, SourceColumn> copiedFields() {
    Map<Column, SourceColumn> fields = new LinkedHashMap<>();
    for (int i = 0; i < layout.copied(); i++) {
      if (columns.written().contains(columns.staged().get(i))) {
        fields.put(columns.staged().get(i), layout.fields().get(i));
      }
    }
    return fields;
  }

  /** Whether only the window's column decides which version of a key is newer. */
  public boolean isRankedByWindow() {
    return windowColumn != null
        && settings().dedupOrder() == null
        && watermark.stream().allMatch(windowColumn::equals);
  }

  /** The written columns whose values depend on {@code source_time_zone}. */
  public List<String> zonedColumns() {
    return columns.written().stream().filter(this::isZoned).map(Column::name).toList();
  }

  private boolean isZoned(Column column) {
    if (!column.target().type().innermost().name().matches("timestamptz|timetz")) {
      return false;
    }
    int field = columns.staged().indexOf(column);
    return field < layout.copied()
        ? layout.fields().get(field).kind() != SourceTypeCategory.INSTANT
            && !layout.fields().get(field).type().matches("(timestamptz|timetz)(\\[])*")
        : column.equals(columns.period());
  }

  public SqlCondition filter() {
    return SqlCondition.filter(mapping.shaping().filter());
  }
}
