package espelho.ops.init;

import espelho.config.TableMapping;
import espelho.config.yaml.PipelineFileEditor;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.CheckFindings;
import espelho.model.SourceColumn;
import espelho.model.SourceSequence;
import espelho.model.TableName;
import espelho.ops.catalog.MappingCandidate;
import espelho.ops.catalog.SourceInspector;
import espelho.report.PluralFormat;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;

/** Works out what {@code init} would do from the file and both catalogs, and changes nothing. */
final class InitPlanner {
  /**
   * What {@code init} would do.
   *
   * @param entries the YAML lines to add to {@code tables}
   * @param added how many tables they map
   * @param existing those of their target tables that already exist
   * @param ddl the statements that create the mapped tables that the target lacks
   * @param created what those statements create, in words
   * @param captureSql the T-SQL that enables capture for the mapped tables that are not read by
   *     query
   * @param controlDdl what {@code control_schema} needs beyond {@code ddl}
   * @param remarks choices that the user should know of
   * @param fromSqlServer {@code espelho schema} can carry over the rest of the source's schema
   */
  record Plan(
      List<String> entries,
      int added,
      List<TableName> existing,
      List<String> ddl,
      String created,
      List<String> captureSql,
      Optional<ControlSchemaDdl.Statement> controlDdl,
      List<String> remarks,
      boolean fromSqlServer) {}

  /** Includes indexes and sequences, which share a namespace with tables. */
  private static final String RELATION_NAMES = "select relname from pg_catalog.pg_class";

  private final InitOptions options;
  private final PipelineFileEditor file;
  private final SourceInspector catalog;
  private final PostgresSession session;
  private final CheckFindings findings;
  private final TargetNames target;
  private final SchemaRights rights;

  InitPlanner(
      InitOptions options,
      PipelineFileEditor file,
      SourceInspector catalog,
      PostgresSession session,
      CheckFindings findings)
      throws SQLException {
    this.options = options;
    this.file = file;
    this.catalog = catalog;
    this.session = session;
    this.findings = findings;
    target = TargetNames.read(session);
    rights = new SchemaRights(session);
  }

  /** Empty if no mapping can be made. Other problems are only added to the findings. */
  Optional<Plan> plan() throws SQLException {
    if (options.caseInsensitive() && !isFromSqlServer()) {
      findings.problem(
          "--case-insensitive needs a SQL Server source, whose collations say which columns ignore case.",
          "Leave it out. For citext, change the types in the script and run that yourself.");
    }
    SchemaMapping schemaMapping = new SchemaMapping(options.schemas(), file, catalog, findings);
    List<String> patterns = options.patterns();
    List<String> wanted = patterns.isEmpty() && file.tables().isEmpty() ? List.of("*") : patterns;
    List<ProposedTable> proposals =
        new MappingProposal(file, catalog, schemaMapping, findings).of(wanted);
    List<TableMapping> proposed = proposals.stream().map(ProposedTable::mapping).toList();
    List<String> entries = MappingYaml.of(proposals, !file.source().hasChangeLog());
    List<TableMapping> all =
        proposed.isEmpty() ? file.tables() : file.tablesWith(entries).orElse(List.of());
    if (findings.hasProblems()) {
      return Optional.empty();
    } else if (all.isEmpty()) {
      if (proposed.isEmpty()) {
        findings.problem("None of the tables can be mapped.", "See the warnings.");
      } else {
        findings.problem(
            "New entries do not fit into the way that tables is written.",
            "Write each of its entries below it, beginning with a dash, or remove it.");
      }
      return Optional.empty();
    }
    schemaMapping.warnOfUnused(proposed);
    List<TableName> sources = all.stream().map(TableMapping::source).toList();
    Map<TableName, MappingCandidate> candidates = catalog.describe(sources);
    List<TableMapping> missing =
        all.stream().filter(mapping -> !target.hasTable(target.table(mapping))).toList();
    List<TableName> existing =
        all.stream()
            .skip(file.tables().size())
            .map(target::table)
            .filter(target::hasTable)
            .toList();
    Optional<CitextExtension> citext = checkColumns(all, candidates);
    Set<String> schemas = schemas(missing, citext);
    ControlSchemaDdl control = new ControlSchemaDdl(file.postgres(), all, target, rights);
    boolean withControl =
        !schemas.contains(control.name()) && control.comesWithTables(options.createTables());
    List<String> ddl = ddl(missing, candidates, citext, schemas, withControl);
    List<TableName> captured =
        all.stream()
            .filter(mapping -> !mapping.isQueried())
            .flatMap(mapping -> Stream.ofNullable(candidates.get(mapping.source())))
            .map(MappingCandidate::name)
            .toList();
    List<String> captureSql = catalog.captureSql(captured, findings);
    // A queried table needs its control schema even if the target has every table.
    String created =
        missing.isEmpty()
            ? "the control schema " + file.postgres().controlSchema()
            : PluralFormat.count(missing.size(), "table");
    return Optional.of(
        new Plan(
            entries,
            proposed.size(),
            existing,
            ddl,
            created,
            captureSql,
            withControl
                ? Optional.empty()
                : control.separateStatement(schemas.contains(control.name())),
            schemaMapping.remarks(proposed),
            isFromSqlServer()));
  }

  private boolean isFromSqlServer() {
    return catalog.schema().isPresent();
  }

  /** Reports on masked and case-insensitive columns. Returns citext, if a new table needs it. */
  private Optional<CitextExtension> checkColumns(
      List<TableMapping> all, Map<TableName, MappingCandidate> candidates) throws SQLException {
    Map<TableName, CatalogTable> targets =
        PostgresCatalog.describe(session, all.stream().map(target::table).toList());
    CaseInsensitiveColumns columns = new CaseInsensitiveColumns(findings);
    for (TableMapping mapping : all) {
      MappingCandidate source = candidates.get(mapping.source());
      if (source != null) {
        CatalogTable existing = targets.get(target.table(mapping));
        columns.add(mapping, source, existing);
        new MaskPlanner(mapping, source, findings).check(catalog, existing);
      }
    }
    return columns.plan(options, session, defaultSchema());
  }

  /** The schemas of the missing tables, and of the extension if that is to be created. */
  private Set<String> schemas(List<TableMapping> missing, Optional<CitextExtension> citext) {
    Set<String> schemas = new TreeSet<>();
    citext
        .map(CitextExtension::schema)
        .filter(schema -> !target.hasSchema(schema) && !schema.equals("pg_catalog"))
        .ifPresent(schemas::add);
    missing.forEach(mapping -> schemas.add(target.table(mapping).schema()));
    return schemas;
  }

  /**
   * The DDL for the missing tables. Adds to {@code schemas} the others that it creates objects in.
   */
  private List<String> ddl(
      List<TableMapping> missing,
      Map<TableName, MappingCandidate> candidates,
      Optional<CitextExtension> citext,
      Set<String> schemas,
      boolean withControl)
      throws SQLException {
    String role = session.role();
    Map<TableName, Map<String, SourceSequence>> counters =
        catalog.counters(missing.stream().map(TableMapping::source).toList(), findings);
    Map<TableName, TableName> shared =
        new SharedSequences(catalog, defaultSchema()).among(counters);
    UniqueNames names =
        new UniqueNames(session.query(RELATION_NAMES, row -> row.getString(1)), List.of());
    missing.forEach(mapping -> names.allocate(target.table(mapping).name()));
    Function<SourceColumn, String> types =
        column ->
            citext
                .filter(any -> SqlServerTypes.ignoresCase(column))
                .map(CitextExtension::type)
                .orElse(column.postgresType());
    String defaultRemedy =
        isFromSqlServer()
            ? "espelho schema carries defaults over, and lists those that it cannot."
            : "Give it one before the cutover.";
    TargetDdl ddl = new TargetDdl(role, shared, names, types, defaultRemedy, findings);
    shared.values().forEach(sequence -> schemas.add(sequence.schema()));
    schemas.stream().filter(schema -> !target.hasSchema(schema)).forEach(ddl::schema);
    citext.ifPresent(ddl::extension);
    String control = file.postgres().controlSchema();
    if (withControl && schemas.add(control)) {
      ddl.controlSchema(control);
    }
    Map<TableName, TableName> sourceOf = new HashMap<>();
    for (TableMapping mapping : missing) {
      MappingCandidate source = candidates.get(mapping.source());
      TableName rival = sourceOf.putIfAbsent(target.table(mapping), mapping.source());
      if (rival != null) {
        findings.problem(
            "Both %s and %s are mapped to %s."
                .formatted(rival, mapping.source(), target.table(mapping)),
            "Give each a target_table that differs within PostgreSQL's 63 bytes.");
      } else if (source == null) {
        findings.problem(
            "The source has no table " + mapping.source() + " that its user can see.",
            "Correct source_schema and source_table.");
      } else {
        ddl.table(
            target.table(mapping),
            mapping,
            source,
            counters.getOrDefault(mapping.source(), Map.of()));
      }
    }
    for (String schema : options.createTables() ? schemas : Set.<String>of()) {
      if (!rights.mayCreateIn(schema)) {
        boolean there = target.hasSchema(schema);
        findings.problem(
            "The role %s may not create %s%s."
                .formatted(
                    SqlNames.quote(role), there ? "tables in the schema " : "the schema ", schema),
            "Leave out --create-tables and have someone who may run the script; or run: "
                + rights.allowCreating(schema, there));
      }
    }
    return ddl.statements();
  }

  private String defaultSchema() {
    return target.schema(file.postgres().defaultSchema());
  }
}
