package espelho.ops.schema.plan;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.CitextPrecedent;
import espelho.connector.sqlserver.DefinitionAccess;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.connector.sqlserver.schema.SchemaReader;
import espelho.connector.sqlserver.schema.SourceSchema;
import espelho.connector.sqlserver.schema.SourceSchema.DescriptionTarget;
import espelho.model.CheckFindings;
import espelho.model.ColumnType;
import espelho.model.SourceColumn;
import espelho.model.SourceSequence;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.ops.catalog.MappingCandidate;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.schema.expression.MappedColumn;
import espelho.ops.schema.expression.TranslationSettings;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Makes a {@link SchemaPlan} from both catalogs, and changes nothing. It stores nothing either, so
 * a plan is right whatever an earlier run or the user has done to the target.
 */
public record SchemaPlanner(
    InspectedPipeline inspected,
    SourceInspector catalog,
    SchemaReader reader,
    ToolProgressListener progress) {

  /** What the source says, read before the target so that its errors are explained as its own. */
  private record Source(
      SourceSchema schema,
      Map<TableName, MappingCandidate> tables,
      Map<TableName, Map<String, SourceSequence>> counters,
      List<TableName> unmapped) {}

  /** Empty if there is a problem, such as a login that cannot see the definitions. */
  public Optional<SchemaPlan> plan(CheckFindings findings) {
    progress.report("reading the source's schema");
    Source source = readSource(findings).orElse(null);
    if (source == null) {
      return Optional.empty();
    }
    try (PostgresSession session = inspected.connect()) {
      // Qualifies the names in what the catalog prints, and keeps a user's functions out.
      session.execute("set search_path = pg_catalog");
      return Optional.of(plan(source, session));
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "having its schema compared");
    }
  }

  private Optional<Source> readSource(CheckFindings findings) {
    try {
      Optional<CheckFindings.Finding> obstacle = DefinitionAccess.obstacle(reader.session());
      if (obstacle.isPresent()) {
        findings.problem(obstacle.get().what(), obstacle.get().remedy());
        return Optional.empty();
      }
      Map<TableName, MappingCandidate> tables = catalog.describe(inspected.sources());
      List<TableName> missing =
          inspected.sources().stream().filter(name -> !tables.containsKey(name)).toList();
      if (!missing.isEmpty()) {
        findings.problem(
            "The source has no table "
                + CheckFindings.abbreviate(missing)
                + " that its user can see.",
            "Correct source_schema and source_table.");
        return Optional.empty();
      }
      return Optional.of(
          new Source(
              reader.read(),
              tables,
              catalog.counters(inspected.sources(), findings),
              catalog.unmapped(tables)));
    } catch (SQLException e) {
      findings.problem(SqlServerErrors.explain(reader.session().settings(), e));
      return Optional.empty();
    }
  }

  private SchemaPlan plan(Source source, PostgresSession session) throws SQLException {
    Map<TableName, CatalogTable> targets = PostgresCatalog.describe(session, inspected.targets());
    long[] oids = targets.values().stream().mapToLong(CatalogTable::oid).toArray();
    TargetObjectReader targetReader = new TargetObjectReader(session);
    Map<Integer, MappedTable> tables = pair(source, targets, targetReader.read(oids));
    PlanBuilder plan = new PlanBuilder(source.schema);
    DdlTiming timing = DdlTiming.of(inspected, progress);
    List<TableName> taken = new ArrayList<>(targetReader.relations(oids));
    timing
        .dropped()
        .forEach(index -> taken.add(new TableName(index.table().schema(), index.name())));
    PlanContext context =
        new PlanContext(
            source.schema,
            settings(source.schema, session.majorVersion()),
            timing,
            new ExpressionProbe(session),
            new ObjectNames(source.schema, taken),
            plan);
    ComputedValueCheck valueCheck =
        new ComputedValueCheck(reader.session(), session, inspected.pipeline().sourceTimeZone());
    List<ColumnType> caseInsensitive = caseInsensitiveTypes(tables.values());
    UncarriedObjects uncarried = new UncarriedObjects(source.schema, plan);
    Set<TableName> sequences = new HashSet<>();
    for (MappedTable table : tables.values()) {
      progress.report("comparing " + table.source.name());
      CitextPrecedent citext =
          new CitextPrecedent(caseInsensitiveTypes(List.of(table)), caseInsensitive);
      new ComputedColumnPlanner(context, table, valueCheck, citext).plan();
      sequences.addAll(
          new DefaultPlanner(
                  context, table, source.counters.getOrDefault(table.mapping.source(), Map.of()))
              .plan());
      new IndexPlanner(context, table).plan();
      describe(table, plan);
      uncarried.listTable(table);
    }
    for (MappedTable table : tables.values()) {
      progress.report("comparing the constraints of " + table.source.name());
      new ConstraintPlanner(context, table, tables).plan();
    }
    uncarried.listDatabase(source.unmapped, tables.keySet(), sequences);
    return plan.build(context.timing(), rights(tables.values(), session.role()));
  }

  /**
   * By the source's object id. The largest come first, so that they do not end up running alone.
   */
  private Map<Integer, MappedTable> pair(
      Source source, Map<TableName, CatalogTable> targets, Map<Long, TargetObjects> existing) {
    List<MappedTable> tables = new ArrayList<>();
    for (TableBinding binding : inspected.tables()) {
      SourceTable table = requireNonNull(source.tables.get(binding.source())).table();
      CatalogTable target = requireNonNull(targets.get(binding.target()));
      tables.add(
          new MappedTable(
              inspected.mapping(binding),
              binding.withColumns(target.targetColumns()),
              table,
              source.schema.of(table.objectId()),
              target,
              requireNonNull(existing.get(target.oid()))));
    }
    tables.sort(Comparator.comparingLong(table -> -table.source.estimatedRows()));
    Map<Integer, MappedTable> byId = new LinkedHashMap<>();
    tables.forEach(table -> byId.put(table.source.objectId(), table));
    return byId;
  }

  private TranslationSettings settings(SourceSchema schema, int postgresVersion) {
    ZoneId zone = inspected.pipeline().sourceTimeZone();
    boolean agrees = zone.getRules().getOffset(Instant.now()).equals(schema.clockOffset());
    return new TranslationSettings(
        schema.collation(), agrees ? Optional.of(zone) : Optional.empty(), postgresVersion);
  }

  private static List<ColumnType> caseInsensitiveTypes(Collection<MappedTable> tables) {
    return tables.stream()
        .flatMap(
            table ->
                table.source.columns().stream()
                    .filter(
                        column ->
                            SqlServerTypes.ignoresCase(column) && table.maskOf(column).isEmpty())
                    .flatMap(column -> table.findColumn(column.id()).stream()))
        .map(MappedColumn::type)
        .toList();
  }

  private static void describe(MappedTable table, PlanBuilder plan) {
    int id = table.source.objectId();
    plan.describe(
        table,
        DescriptionTarget.object(id),
        table.source.name().toString(),
        "TABLE " + table.quoted(),
        table.existing.comment(),
        List.of());
    for (SourceColumn source : table.source.columns()) {
      MappedColumn column = table.findColumn(source.id()).orElse(null);
      if (column != null) {
        List<DdlStep> creation = table.stepsFor(List.of(column));
        plan.describe(
            table,
            DescriptionTarget.column(id, source.id()),
            table.nameOf(source.name()),
            "COLUMN " + table.quoted() + "." + SqlNames.quote(column.name()),
            creation.isEmpty()
                ? requireNonNull(table.existing.columns().get(column.name())).comment()
                : null,
            creation);
      }
    }
  }

  private static Map<TableName, SchemaPlan.Rights> rights(
      Collection<MappedTable> tables, String role) {
    return tables.stream()
        .collect(
            Collectors.toMap(
                table -> table.target.name(),
                table ->
                    new SchemaPlan.Rights(
                        role, table.existing.owned(), table.existing.mayCreate())));
  }
}
