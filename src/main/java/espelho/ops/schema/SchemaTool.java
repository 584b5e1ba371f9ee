package espelho.ops.schema;

import static java.util.Objects.requireNonNull;

import espelho.config.PipelineSettings;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.sqlserver.schema.SchemaReader;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.schema.plan.DdlGroup;
import espelho.ops.schema.plan.DdlStep;
import espelho.ops.schema.plan.DdlTiming;
import espelho.ops.schema.plan.DdlWait;
import espelho.ops.schema.plan.SchemaPlan;
import espelho.ops.schema.plan.SchemaPlanner;
import espelho.report.CommandOutcome;
import espelho.report.MessageReporter;
import espelho.report.PluralFormat;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Carries out {@code schema}: prints the DDL that the target lacks, or runs it.
 *
 * @param groups the kinds of DDL to print or run
 */
public record SchemaTool(
    Path file,
    Mode mode,
    Set<DdlGroup> groups,
    MessageReporter reporter,
    ToolProgressListener progress) {

  /** The advice for a source whose schema PostgreSQL's own tools carry over. */
  public static final String USE_PG_DUMP =
      "Use pg_dump --schema-only on the source: --section=pre-data has the tables with their defaults and checks, and --section=post-data the indexes, foreign keys and triggers.";

  /** What to do with the DDL. */
  public enum Mode {
    PRINT,
    JSON,
    APPLY
  }

  /** Takes the source's catalog, if it has one. */
  public CommandOutcome run(PipelineSettings pipeline, Optional<SourceInspector.Factory> source) {
    if (source.isEmpty()) {
      return reporter.refuse(
          "A topic has no catalogue, so schema cannot know its indexes or constraints. Run schema on a file whose source is the SQL Server behind the topic, with the same name, tables and target.");
    }
    try (SourceInspector catalog = source.get().open()) {
      SchemaReader reader = catalog.schema().orElse(null);
      if (reader == null) {
        return reporter.refuse(
            "schema translates from SQL Server, and this source is PostgreSQL. " + USE_PG_DUMP);
      }
      return InspectedPipeline.use(
          pipeline,
          reporter,
          inspected -> run(inspected, new SchemaPlanner(inspected, catalog, reader, progress)));
    }
  }

  private CommandOutcome run(InspectedPipeline inspected, SchemaPlanner planner) {
    try {
      ApplyLock lock = new ApplyLock(inspected.pipeline().name());
      if (mode == Mode.APPLY && !lock.acquire(inspected.session(), progress)) {
        return reporter.refuse(
            "Another schema --apply of this pipeline is at work. Wait for it; or, if it was killed, for its statements to leave pg_stat_activity.");
      }
      CheckFindings findings = new CheckFindings();
      SchemaPlan plan = planner.plan(findings).orElse(null);
      if (plan != null && mode == Mode.APPLY) {
        checkApplicable(inspected, plan, findings);
      }
      reporter.findings(findings);
      if (plan == null || findings.hasProblems()) {
        return CommandOutcome.REFUSED;
      }
      return mode == Mode.APPLY ? apply(inspected, planner, plan, lock) : print(plan);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "having its schema changed");
    }
  }

  private CommandOutcome print(SchemaPlan plan) {
    List<DdlStep> steps = plan.steps(groups);
    SchemaReport report = new SchemaReport(plan);
    (mode == Mode.JSON
            ? List.of(report.json(steps))
            : report.script(steps, List.of("", nextStep(plan, steps))))
        .forEach(reporter::info);
    return steps.isEmpty() ? CommandOutcome.DONE : CommandOutcome.DIFFERENT;
  }

  private List<DdlStep> runnable(SchemaPlan plan) {
    return plan.steps(groups).stream().filter(step -> step.waitsFor() == DdlWait.NONE).toList();
  }

  private void checkApplicable(
      InspectedPipeline inspected, SchemaPlan plan, CheckFindings findings) {
    // The plan goes by this pipeline's source, which says nothing about another pipeline's tables.
    inspected.claims(inspected.tables()).checkOwners(findings);
    List<DdlStep> denied =
        runnable(plan).stream().filter(step -> !plan.missingRights(step).isEmpty()).toList();
    if (!denied.isEmpty()) {
      findings.problem(
          "The role may not alter or index %s: that takes a table's owner, with CREATE on its schema."
              .formatted(
                  CheckFindings.abbreviate(
                      denied.stream().map(DdlStep::table).distinct().toList())),
          "Have the owner run what espelho schema %s%s prints, or run:\n%s"
              .formatted(
                  file,
                  onlyFlag(),
                  denied.stream()
                      .flatMap(step -> plan.missingRights(step).stream())
                      .distinct()
                      .collect(Collectors.joining("\n"))));
    }
  }

  private CommandOutcome apply(
      InspectedPipeline inspected, SchemaPlanner planner, SchemaPlan before, ApplyLock lock)
      throws SQLException {
    List<DdlStep> steps = runnable(before);
    Set<DdlStep> done;
    try {
      done = new DdlRunner(inspected, lock, reporter, progress).run(steps, before.timing());
    } catch (SQLException e) {
      throw unfinished(PostgresErrors.explain(e, "having its schema changed"));
    } catch (EspelhoException e) {
      throw unfinished(e);
    }
    reporter.info("Ran " + PluralFormat.count(done.size(), "step") + ".");
    for (DdlStep step : steps) {
      step.prerequisites().stream()
          .filter(needed -> !done.contains(needed) && !needed.subject().equals(step.subject()))
          .findFirst()
          .ifPresent(
              needed ->
                  reporter.error(
                      "Not run: "
                          + step.subject()
                          + ", which needs the "
                          + needed.subject()
                          + "."));
    }
    // The verdict comes from the catalog, and not from what the statements were meant to do.
    CheckFindings findings = new CheckFindings();
    SchemaPlan after = done.isEmpty() ? before : planner.plan(findings).orElse(null);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    return summarize(requireNonNull(after));
  }

  private CommandOutcome summarize(SchemaPlan plan) {
    SchemaReport report = new SchemaReport(plan);
    reporter.info("");
    report.remarks().forEach(reporter::info);
    report.counts().forEach(reporter::info);
    reporter.info("");
    List<DdlStep> left = plan.steps(groups);
    SchemaReport.byWait(left)
        .forEach(
            (wait, group) ->
                reporter.error(
                    (wait == DdlWait.NONE ? "Not in place: " : "Waits " + wait.reason + ": ")
                        + CheckFindings.abbreviate(
                            group.stream().map(DdlStep::subject).distinct().toList())
                        + "."));
    List<DdlStep> failed = runnable(plan);
    if (failed.isEmpty()) {
      reporter.info(nextStep(plan, left));
    } else if (failed.stream()
        .flatMap(step -> step.prerequisites().stream())
        .anyMatch(step -> !step.isIn(groups))) {
      reporter.info(
          "Some of it needs what --only leaves out. Next: espelho schema " + file + " --apply");
    } else {
      reporter.info(
          (plan.timing().sealed()
                  ? ""
                  : "Rows can disagree for a while if the job has not caught up. ")
              + "Next: settle what failed, and run it again: "
              + applyCommand());
    }
    return left.isEmpty() ? CommandOutcome.DONE : CommandOutcome.FAILED;
  }

  private String nextStep(SchemaPlan plan, List<DdlStep> steps) {
    Set<DdlWait> waits = SchemaReport.byWait(steps).keySet();
    DdlTiming timing = plan.timing();
    if (waits.contains(DdlWait.NONE)) {
      boolean early = !timing.sealed() && !timing.running() && !timing.loading().isEmpty();
      return (early
              ? "Next: espelho run " + file + ", since a load is quicker without indexes. Then: "
              : "Next: ")
          + applyCommand();
    } else if (waits.contains(DdlWait.LOAD) || waits.contains(DdlWait.DROPPED_INDEXES)) {
      return "Next, once the load is over: " + applyCommand();
    } else if (!timing.sealed()) {
      return "%sNext, once the source's writers have stopped: espelho cutover %s%s"
          .formatted(
              plan.steps().isEmpty() ? "No DDL is outstanding. " : "",
              file,
              plan.steps().isEmpty() ? "" : ", and then espelho schema " + file + " --apply");
    }
    return plan.steps().isEmpty()
        ? "No DDL is outstanding. Next: espelho cutover " + file + ", for its verdict."
        : "DDL of other kinds is outstanding. Next: espelho schema " + file + " --apply";
  }

  private String applyCommand() {
    return "espelho schema " + file + " --apply" + onlyFlag();
  }

  private String onlyFlag() {
    boolean all = groups.size() == DdlGroup.values().length;
    return all ? "" : " --only " + SqlNames.join(groups, ",", DdlGroup::toString);
  }

  private EspelhoException unfinished(EspelhoException failure) {
    return new EspelhoException(
        failure.kind(), failure.getMessage() + " To finish, run: " + applyCommand(), failure);
  }
}
