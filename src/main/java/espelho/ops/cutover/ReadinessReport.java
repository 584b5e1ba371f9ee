package espelho.ops.cutover;

import espelho.config.TableMapping;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.schema.SchemaReader;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.schema.SchemaTool;
import espelho.ops.schema.plan.ObjectKind;
import espelho.ops.schema.plan.SchemaPlan;
import espelho.ops.schema.plan.SchemaPlanner;
import espelho.ops.schema.plan.SourceObject;
import espelho.report.MessageReporter;
import espelho.report.PluralFormat;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Says, once the tables are sealed, what the application would still lack and what comes next.
 *
 * @param source the source's catalog, if it has one
 */
record ReadinessReport(
    Path file,
    InspectedPipeline inspected,
    Optional<SourceInspector.Factory> source,
    MessageReporter reporter,
    ToolProgressListener progress) {

  private static final Set<ObjectKind> REPORTED_APART =
      Set.of(ObjectKind.TABLE, ObjectKind.MASKED_COLUMN, ObjectKind.FILTERED_TABLE);

  /** Something that stands between the application and the target, and the step that ends it. */
  private record Obstacle(String what, String next) {}

  /** Takes the reason why the target may lack rows, if there is one. */
  void print(Optional<String> missingRows, ForeignKeyAudit.Result foreignKeys, boolean jobRuns) {
    List<Obstacle> obstacles = new ArrayList<>();
    missingRows.ifPresent(
        why ->
            obstacles.add(
                new Obstacle(
                    why,
                    "unless the application already writes to the target, stop the source's writers, and catch up:"
                        + lifting()
                        + "\n  "
                        + again())));
    reportShaping(
        "Masked columns, whose values the target lacks",
        table ->
            table.shaping().masks().keySet().stream()
                .filter(field -> !table.columns().excludes(field))
                .map(field -> table.source() + "." + field));
    reportShaping(
        "Filtered tables, whose other rows the target lacks",
        table -> Stream.ofNullable(table.shaping().filter()).map(any -> table.source().toString()));
    if (source.isEmpty()) {
      reporter.info(
          "A topic has no catalogue, so defaults, indexes, constraints and unmapped tables were not looked for.");
    } else {
      inspect(source.get(), obstacles);
    }
    if (foreignKeys == ForeignKeyAudit.Result.UNCHECKED) {
      obstacles.add(new Obstacle("A foreign key could not be checked; see the warning.", again()));
    }
    String database = inspected.pipeline().postgres().database();
    if (obstacles.isEmpty()) {
      reporter.info(
          "\nReady to cut over. %s the application at %s."
              .formatted(jobRuns ? "Stop the job, and point" : "Point", database));
      return;
    }
    reporter.info("\nThe database " + database + " is not complete:");
    obstacles.forEach(obstacle -> reporter.info("- " + obstacle.what));
    reporter.info("");
    List<String> steps = obstacles.stream().map(Obstacle::next).distinct().toList();
    for (int i = 0; i < steps.size(); i++) {
      reporter.info(
          (i > 0 ? "Then: " : jobRuns ? "Stop the job. Next: " : "Next: ") + steps.get(i));
    }
  }

  /** The user chose these, so they are no obstacle; but the source is their only full copy. */
  private void reportShaping(String heading, Function<TableMapping, Stream<String>> namesIn) {
    List<String> names = inspected.pipeline().tables().stream().flatMap(namesIn).toList();
    if (!names.isEmpty()) {
      reporter.info(heading + ": " + CheckFindings.abbreviate(names) + ".");
    }
  }

  /** The seal is set by now, so a source that cannot be read is an obstacle, and not a failure. */
  private void inspect(SourceInspector.Factory factory, List<Obstacle> obstacles) {
    CheckFindings findings = new CheckFindings();
    try (SourceInspector catalog = factory.open()) {
      addUnmapped(catalog.unmapped(catalog.describe(inspected.sources())), obstacles);
      SchemaReader reader = catalog.schema().orElse(null);
      if (reader == null) {
        reporter.info(
            "Defaults, indexes and constraints were not compared with the source's. "
                + SchemaTool.USE_PG_DUMP);
      } else {
        new SchemaPlanner(inspected, catalog, reader, progress)
            .plan(findings)
            .ifPresent(plan -> addSchema(plan, obstacles));
      }
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    for (CheckFindings.Finding problem : findings.problems()) {
      obstacles.add(
          new Obstacle(
              "What the target lacks is unknown. " + problem.toString().strip(),
              "settle that, and run espelho schema " + file));
    }
  }

  private void addUnmapped(List<TableName> tables, List<Obstacle> obstacles) {
    if (!tables.isEmpty()) {
      obstacles.add(
          new Obstacle(
              "%s not mapped: %s."
                  .formatted(
                      PluralFormat.count(tables.size(), "source table")
                          + (tables.size() == 1 ? " is" : " are"),
                      SqlNames.join(tables, ", ", TableName::toString)),
              "if the application needs an unmapped table, add it, whether or not it has a key:%3$s\n  espelho init %1$s --tables NAME --create-tables\n  espelho run %1$s --until-caught-up\n  %2$s"
                  .formatted(file, again(), lifting())));
    }
  }

  private void addSchema(SchemaPlan plan, List<Obstacle> obstacles) {
    List<SourceObject> listed =
        plan.objects(SourceObject.Status.LISTED).stream()
            .filter(it -> !REPORTED_APART.contains(it.kind()))
            .toList();
    if (!listed.isEmpty()) {
      reporter.info(
          "Not carried over, and left to you: %s. espelho schema %s names them."
              .formatted(SchemaPlan.countByKind(listed), file));
    }
    if (!plan.steps().isEmpty()) {
      obstacles.add(
          new Obstacle(
              "DDL is outstanding for "
                  + SchemaPlan.countByKind(plan.objects(SourceObject.Status.OUTSTANDING))
                  + ".",
              "espelho schema " + file + " --apply"));
    }
    plan.gaps()
        .forEach(
            (gap, names) ->
                obstacles.add(
                    new Obstacle(
                        gap.description + ": " + String.join(", ", names) + ".", gap.remedy)));
  }

  /** The lines that lift the seal, after any that the job needs to write under the foreign keys. */
  private String lifting() {
    CheckFindings findings = new CheckFindings();
    inspected.checkForeignKeys(findings);
    return SqlNames.join(findings.problems(), "", problem -> "\n  " + problem.remedy())
        + "\n  "
        + again()
        + " --undo";
  }

  private String again() {
    return "espelho cutover " + file;
  }
}
