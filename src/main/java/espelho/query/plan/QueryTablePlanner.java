package espelho.query.plan;

import static espelho.connector.postgres.session.SqlNames.quote;
import static java.util.Objects.requireNonNull;

import espelho.config.ExtractionSettings;
import espelho.config.ExtractionSettings.Mode;
import espelho.config.QualitySettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.catalog.LiteralLossCheck;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.IdentifierNames;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import espelho.query.job.StagingLayout;
import espelho.query.source.QuerySource;
import espelho.source.FieldMappingCheck;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds a {@link QueryTable}: matches source to target columns, and lays out staging. */
public final class QueryTablePlanner {
  private final ExtractionSettings settings;
  private final TableMapping mapping;
  private final TableBinding binding;
  private final CatalogTable target;
  private final SourceTable source;
  private final MaskedColumns masked;
  private final CheckFindings findings;

  /** The source column for each target column. */
  private final Map<Column, SourceColumn> copied = new LinkedHashMap<>();

  /** Source columns that the target lacks, staged because dedup_order or a rule names them. */
  private final Map<Column, SourceColumn> extras = new LinkedHashMap<>();

  public QueryTablePlanner(
      TableMapping mapping,
      TableBinding binding,
      CatalogTable target,
      SourceTable source,
      CheckFindings findings) {
    settings = requireNonNull(mapping.extraction());
    this.mapping = mapping;
    this.binding =
        binding.key().isEmpty() ? binding.withLongerKey(unindexedKey(mapping, binding)) : binding;
    masked = new MaskedColumns(mapping.shaping());
    this.target = target;
    this.source = source;
    this.findings = findings;
  }

  /** A binding has only a key that the target enforces, which mode append does not need. */
  private static List<TargetColumn> unindexedKey(TableMapping mapping, TableBinding binding) {
    return mapping.primaryKey().stream()
        .flatMap(field -> binding.rules().candidates(field, binding.columns()).stream())
        .toList();
  }

  /** If it reports a problem, the returned plan is only fit for further checks. */
  public QueryTable plan(QuerySource database, ZoneId sourceZone) {
    WatermarkColumns watermarkFields = new WatermarkColumns(settings, source, masked, findings);
    List<SourceColumn> watermark = watermarkFields.watermark();
    SourceColumn window = watermarkFields.window();
    List<Column> stamps = ModeFilledColumns.find(settings, target, findings);
    List<SourceColumn> ordering =
        watermark.isEmpty() && window != null ? List.of(window) : watermark;
    route(stamps, window, ordering);
    Map<TargetColumn, SourceColumn> byTarget = new LinkedHashMap<>();
    copied.forEach((column, field) -> byTarget.put(column.target(), field));
    database.addWarnings(source, binding, byTarget, settings.mode().isSnapshot(), findings);

    List<Column> key =
        target.columns().stream()
            .filter(column -> binding.key().contains(column.target()))
            .toList();
    List<SourceColumn> bounding =
        window == null || requireNonNull(settings.window()).catchUp() ? watermark : List.of(window);
    if (key.isEmpty()) {
      new KeylessTableCheck(settings, source, target, copied, findings)
          .run(bounding, extras.keySet());
    }
    List<SourceColumn> keyFields = key.stream().map(copied::get).filter(Objects::nonNull).toList();
    boolean oneRowPerKey = source.uniqueKeys().stream().anyMatch(keyFields::containsAll);
    boolean uniqueKeys =
        oneRowPerKey
            && database.sharesSnapshot()
            && key.stream().allMatch(this::preservesDistinctValues);
    boolean newestWins =
        settings.dedupOrder() == null
            && settings.mode() == Mode.UPSERT
            && !ordering.isEmpty()
            && !uniqueKeys;
    boolean quarantines = settings.quality().onFail() == QualitySettings.OnFail.QUARANTINE;
    List<SourceColumn> ranked =
        newestWins || (quarantines && !watermark.isEmpty()) ? ordering : List.of();
    List<Column> ranks = new ArrayList<>();
    for (SourceColumn field : ranked) {
      String type = field.kind() == SourceTypeCategory.TEXT ? "text" : "numeric";
      ranks.add(stagingColumn("_espelho_rank_" + (ranks.size() + 1), type));
    }

    List<Column> staged = concat(List.of(copied.keySet(), extras.keySet(), ranks, stamps));

    Column period = settings.period() == null || stamps.isEmpty() ? null : stamps.get(0);
    List<Column> written = concat(List.of(copied.keySet(), stamps));

    return new QueryTable(
        mapping,
        masked.withoutMaskedBounds(source),
        target,
        new QueryTable.Columns(staged, written, key, ranks, copiesOf(bounding.stream()), period),
        layout(database, staged, key, ranked),
        lossChecks(database, sourceZone),
        watermark,
        window,
        newestWins ? newestFirst(ranks) : settings.dedupOrder(),
        oneRowPerKey || settings.mode() != Mode.UPSERT ? null : versionOrder(ordering),
        uniqueKeys,
        definition(database, watermark));
  }

  private StagingLayout layout(
      QuerySource database, List<Column> staged, List<Column> key, List<SourceColumn> ranked) {
    List<SourceColumn> fields = new ArrayList<>();
    Stream.of(copied, extras)
        .flatMap(columns -> columns.entrySet().stream())
        .forEach(it -> fields.add(database.readFor(it.getValue(), it.getKey().target().type())));
    fields.addAll(ranked);
    List<TargetColumn> columns = staged.stream().map(Column::target).toList();
    TableBinding staging =
        new TableBinding(
            binding.source(),
            binding.target(),
            columns,
            key.stream().filter(staged::contains).map(Column::target).toList(),
            StagingLayout.rulesFor(columns));
    return new StagingLayout(
        staging.withShaping(masked.forStaging(fields)), fields, copied.size() + extras.size());
  }

  /** The target columns that are copied from these fields. */
  private List<Column> copiesOf(Stream<SourceColumn> fields) {
    return fields
        .flatMap(
            field -> copied.keySet().stream().filter(column -> field.equals(copied.get(column))))
        .toList();
  }

  private void route(
      List<Column> stamps, @Nullable SourceColumn window, List<SourceColumn> ordering) {
    FieldMappingCheck checks = new FieldMappingCheck(binding, source.columnNames(), findings);
    checks.checkNamedFields(false);
    Map<TargetColumn, String> routes = checks.route();
    for (Column column : target.columns()) {
      String routed = routes.get(column.target());
      SourceColumn field = routed == null ? null : source.column(quote(routed)).orElse(null);
      if (field == null || column.target().generated()) {
        continue;
      }
      if (!stamps.contains(column)) {
        copied.put(column, field);
      } else if (!field.equals(window)) {
        findings.problem(
            "Column %s of %s is bound for %s, which mode %s fills itself."
                .formatted(field.name(), source.name(), column.name(), settings.mode()),
            settings.period() == null
                ? "Rename it under columns, or add it to exclude_columns."
                : "Name another period_column.");
      }
    }
    checks.requireFilled(
        Stream.concat(copied.keySet().stream(), stamps.stream()).map(Column::target).toList());
    List<String> dropped = new ArrayList<>();
    for (SourceColumn field : source.columns()) {
      String name =
          binding.rules().snakeCase()
              ? IdentifierNames.snakeCase(field.name())
              : field.name().toLowerCase(Locale.ROOT);
      if (binding.rules().excludes(field.name()) || copied.containsValue(field)) {
        continue;
      }
      if (isNamed(name)
          && concat(List.of(copied.keySet(), extras.keySet(), stamps)).stream()
              .noneMatch(column -> column.name().equals(name))) {
        extras.put(
            stagingColumn(name, masked.contains(field) ? "text" : field.kind().postgresType()),
            field);
      } else if (!routes.containsValue(field.name())
          && !ordering.contains(field)
          && !field.equals(window)) {
        dropped.add(field.name());
      }
    }
    if (!dropped.isEmpty()) {
      findings.warning(
          "These columns of %s have no column in %s, and are dropped: %s."
              .formatted(source.name(), target.name(), String.join(", ", dropped)),
          "Add them to the target, or list them under exclude_columns.");
    }
  }

  private List<LiteralLossCheck> lossChecks(QuerySource database, ZoneId sourceZone) {
    List<LiteralLossCheck> checks = new ArrayList<>();
    copied.forEach(
        (column, field) -> {
          if (database.hasParts(field)
              && column.target().type().innermost().wireType() == WireType.LITERAL) {
            checks.add(LiteralLossCheck.ofParts(column, sourceZone));
          } else {
            LiteralLossCheck.of(column).ifPresent(checks::add);
          }
        });
    return checks;
  }

  private boolean isNamed(String name) {
    QualitySettings rules = settings.quality();
    return Stream.concat(rules.expressions().stream(), rules.columns().stream())
            .anyMatch(text -> mentions(text, name))
        || (settings.dedupOrder() != null && mentions(settings.dedupOrder(), name));
  }

  private static boolean mentions(String sql, String name) {
    String word = "(?iU)(?<![\\w'])" + Pattern.quote(name) + "(?![\\w'])";
    return Pattern.compile(word).matcher(sql).find();
  }

  /** Whether values that differ at the source still differ in this column. */
  private boolean preservesDistinctValues(Column column) {
    SourceColumn field = copied.get(column);
    String type = column.target().type().name();
    return field == null
        || (field.kind().canBeWatermark() && field.type().equals(type))
        || (field.kind() == SourceTypeCategory.INTEGER && type.matches("int[248]"));
  }

  /**
   * The order that keeps an old version of a row, read in a later run, from replacing a newer one.
   * Null if it is not needed, or if the target lacks the columns for it.
   */
  private @Nullable String versionOrder(List<SourceColumn> ordering) {
    String written = settings.dedupOrder();
    if (written == null && settings.window() == null) {
      return null;
    }
    List<Column> columns =
        copiesOf(
            ordering.stream()
                .takeWhile(
                    field ->
                        field.kind() != SourceTypeCategory.TEXT && copied.containsValue(field)));
    if (written == null
        ? !columns.isEmpty()
        : extras.keySet().stream().noneMatch(column -> mentions(written, column.name()))) {
      return written == null ? newestFirst(columns) : written;
    }
    if (!ordering.isEmpty()) {
      findings.warning(
          "%s may hold several versions of a key, and %s lacks the columns that order them, so an old version that is read late replaces a newer one."
              .formatted(source.name(), target.name()),
          "Add those columns to the target.");
    }
    return null;
  }

  private String definition(QuerySource database, List<SourceColumn> watermark) {
    String columns =
        SqlNames.join(watermark, ", ", field -> quote(field.name()) + " " + field.kind());
    String written = mapping.shaping().filter();
    String filter = written == null ? "" : " where " + written;
    return "%s.%s by (%s)%s"
        .formatted(quote(database.database()), quote(source.name()), columns, filter);
  }

  private static String newestFirst(List<Column> columns) {
    return SqlNames.join(columns, ", ", column -> quote(column.name()) + " desc nulls last");
  }

  private static Column stagingColumn(String name, String type) {
    ColumnType builtIn = new ColumnType(type, "pg_catalog." + type, -1, false, null);
    TargetColumn column = new TargetColumn(0, name, builtIn, false, false, false);
    return new Column(column, new TableName("pg_catalog", type), false, null);
  }

  private static <T> List<T> concat(List<Collection<T>> parts) {
    return parts.stream().flatMap(Collection::stream).toList();
  }
}
