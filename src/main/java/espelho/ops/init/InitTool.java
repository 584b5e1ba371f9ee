package espelho.ops.init;

import espelho.config.yaml.PipelineFileEditor;
import espelho.model.Findings;
import espelho.ops.catalog.SourceInspector;
import espelho.report.Outcome;
import espelho.report.Plural;
import espelho.report.Reporter;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Carries out {@code init}: adds tables to the pipeline file, writes their DDL, and may run it. */
public final class InitTool {

  private final List<String> patterns;
  private final boolean createTables;
  private final Reporter reporter;

  /** The first two are the values of {@code --tables} and {@code --create-tables}. */
  public InitTool(List<String> patterns, boolean createTables, Reporter reporter) {
    this.patterns = patterns;
    this.createTables = createTables;
    this.reporter = reporter;
  }

  /**
   * Changes nothing if the plan has a problem.
   *
   * @param catalog empty if the source has none
   * @param findings the pipeline file's warnings
   */
  public Outcome run(
      PipelineFileEditor editor, Optional<SourceInspector.Factory> catalog, Findings findings) {
    Path file = editor.file();
    InitPlan plan = InitPlan.plan(editor, catalog, patterns, createTables, findings).orElse(null);
    if (plan != null
        && ((plan.added() > 0 && !Files.isWritable(file))
            || (!plan.ddl().isEmpty() && !Files.isWritable(file.toAbsolutePath().getParent())))) {
      findings.problem(
          "init adds to " + file + " and writes a script beside it, and may not.",
          "Make the file and its folder writable, or work on a copy.");
    }
    reporter.findings(findings);
    if (plan == null || findings.hasProblems()) {
      return Outcome.REFUSED;
    }
    try {
      apply(editor, plan);
    } catch (IOException e) {
      reporter.error(
          "%s, or the script beside it, cannot be written: %s. Mend that, and run init again."
              .formatted(file, e.getMessage()));
      return Outcome.FAILED;
    }
    return Outcome.DONE;
  }

  private void apply(PipelineFileEditor editor, InitPlan plan) throws IOException {
    Path file = editor.file();
    if (plan.added() > 0) {
      editor.add(plan.entries());
      reporter.info("Added " + Plural.count(plan.added(), "table") + " to " + file + ".");
    } else {
      reporter.info(
          "Added no table to %s, which maps %s.%s"
              .formatted(
                  file,
                  Plural.count(editor.tables().size(), "table"),
                  patterns.isEmpty() ? " To add more, name them with --tables." : ""));
    }
    if (!plan.existing().isEmpty()) {

      reporter.warn(
          "Warning: The target already has "
              + Findings.abbreviate(plan.existing())
              + ".\n  init changes no table, but the first run replaces the rows of each. To keep them, edit target_table.");
    }
    Optional<Path> script =
        plan.ddl().isEmpty() ? Optional.empty() : Optional.of(writeScript(file, plan.script()));
    script.ifPresent(
        path ->
            reporter.info(
                "The DDL for " + Plural.count(plan.missing(), "table") + " is in " + path + "."));
    if (createTables) {
      plan.createTables(editor.postgres());
    }
    if (createTables && script.isPresent()) {
      reporter.info(
          "Created "
              + Plural.count(plan.missing(), "table")
              + " in "
              + editor.postgres().database()
              + ".");
    }
    plan.recordDdl()
        .filter(record -> !record.permitted() && (createTables || script.isEmpty()))
        .ifPresent(
            record ->
                reporter.info(
                    "\nThe commit record lets the job catch up after the target is restored. To enable it, have someone who may run:\n  "
                        + record.statement()));
    if (!plan.captureSql().isEmpty()) {
      reporter.info(
          "\nChange data capture is off for some of the mapped tables. Run at the source (the database needs a sysadmin, a table db_owner):");
      plan.captureSql().forEach(statement -> reporter.info("  " + statement));
    }
    reporter.info(
        script.isPresent() && !createTables
            ? "\nNext: run that script on the target, or run init again with --create-tables. Then: espelho run "
                + file
            : "\nNext: espelho run " + file);
  }

  /** Never overwrites a different script: the new one gets a numbered name instead. */
  private static Path writeScript(Path file, String script) throws IOException {
    String stem = file.getFileName().toString().replaceFirst("(?<=.)\\.[^.]*$", "");
    byte[] bytes = script.getBytes(StandardCharsets.UTF_8);
    for (int number = 1; ; number++) {
      Path path = file.resolveSibling(stem + (number == 1 ? "" : "-" + number) + ".sql");
      if (Files.notExists(path, LinkOption.NOFOLLOW_LINKS)) {
        return Files.write(path, bytes, StandardOpenOption.CREATE_NEW);
      } else if (Files.isRegularFile(path)
          && Files.size(path) == bytes.length
          && Arrays.equals(Files.readAllBytes(path), bytes)) {
        return path;
      }
    }
  }
}
