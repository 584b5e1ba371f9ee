package espelho.ops.init;

import espelho.config.PostgresSettings;
import espelho.config.yaml.PipelineFileEditor;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.init.InitPlanner.Plan;
import espelho.report.CommandOutcome;
import espelho.report.MessageReporter;
import espelho.report.PluralFormat;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Optional;

/** Carries out {@code init}: adds tables to the pipeline file, writes their DDL, and may run it. */
public record InitTool(InitOptions options, MessageReporter reporter) {

  /**
   * Changes nothing if the plan has a problem.
   *
   * @param catalog empty if the source has none
   * @param findings the pipeline file's warnings
   */
  public CommandOutcome run(
      PipelineFileEditor editor,
      Optional<SourceInspector.Factory> catalog,
      CheckFindings findings) {
    Path file = editor.file();
    Plan plan = plan(editor, catalog, findings).filter(it -> !findings.hasProblems()).orElse(null);
    if (plan != null
        && ((plan.added() > 0 && !Files.isWritable(file))
            || (!plan.ddl().isEmpty() && !Files.isWritable(file.toAbsolutePath().getParent())))) {
      findings.problem(
          "init adds to " + file + " and writes a script beside it, and may not.",
          "Make the file and its folder writable, or work on a copy.");
    }
    reporter.findings(findings);
    if (plan == null || findings.hasProblems()) {
      return CommandOutcome.REFUSED;
    }
    try {
      apply(editor, plan);
    } catch (IOException e) {
      reporter.error(
          "%s, or the script beside it, cannot be written: %s. Mend that, and run init again."
              .formatted(file, e.getMessage()));
      return CommandOutcome.FAILED;
    }
    return CommandOutcome.DONE;
  }

  private Optional<Plan> plan(
      PipelineFileEditor file, Optional<SourceInspector.Factory> source, CheckFindings findings) {
    try (SourceInspector catalog = source.map(SourceInspector.Factory::open).orElse(null)) {
      if (catalog == null) {
        findings.problem(
            "A topic has no catalogue, so init cannot know its tables or their columns.",
            "Write tables by hand; or run init on a file whose source is the database behind the topic, and copy its tables.");
        return Optional.empty();
      }
      try (PostgresSession session = new SessionFactory(file.postgres()).open("espelho tools")) {
        return new InitPlanner(options, file, catalog, session, findings).plan();
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "being checked"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return Optional.empty();
  }

  private void apply(PipelineFileEditor editor, Plan plan) throws IOException {
    Path file = editor.file();
    if (plan.added() > 0) {
      editor.add(plan.entries());
      reporter.info("Added " + PluralFormat.count(plan.added(), "table") + " to " + file + ".");
    } else {
      String mapped = PluralFormat.count(editor.tables().size(), "table");
      String hint = options.patterns().isEmpty() ? " To add more, name them with --tables." : "";
      reporter.info("Added no table to " + file + ", which maps " + mapped + "." + hint);
    }
    plan.remarks().forEach(reporter::info);
    if (!plan.existing().isEmpty()) {
      reporter.warn(
          "Warning: The target already has "
              + CheckFindings.abbreviate(plan.existing())
              + ".\n  init changes no table, but the first run replaces the rows of each. To keep them, edit target_table.");
    }
    boolean hasDdl = !plan.ddl().isEmpty();
    boolean createTables = options.createTables();
    if (hasDdl) {
      reporter.info("The DDL for " + plan.created() + " is in " + writeScript(file, plan) + ".");
    }
    if (createTables) {
      runDdl(plan, editor.postgres());
      if (hasDdl) {
        reporter.info("Created " + plan.created() + " in " + editor.postgres().database() + ".");
      }
    }
    ControlSchemaDdl.Statement control = plan.controlDdl().orElse(null);
    if (control != null && !control.permitted() && (createTables || !hasDdl)) {
      String purpose =
          control.required()
              ? "Tables that are read by query need control_schema, and a run is refused without it. First"
              : "The commit record lets the job catch up after the target is restored. To enable it,";
      reporter.info("\n" + purpose + " have someone who may run:\n  " + control.sql());
    }
    if (!plan.captureSql().isEmpty()) {
      reporter.info(
          "\nChange data capture is off for some of the mapped tables. Read the warnings above, and then run in the source database:");
      plan.captureSql().forEach(statement -> reporter.info("  " + statement));
    }
    printNextSteps(file, plan);
  }

  private void printNextSteps(Path file, Plan plan) {
    // The file records the other flags' choices, but not this one's.
    String flags = (options.caseInsensitive() ? "--case-insensitive " : "") + "--create-tables";
    String first =
        plan.ddl().isEmpty() || options.createTables()
            ? ""
            : "run that script on the target, or run init again with " + flags + ". Then: ";
    reporter.info("\nNext: " + first + "espelho run " + file);
    if (plan.fromSqlServer()) {
      reporter.info(
          "After the load, for defaults, computed columns, indexes, checks, foreign keys and comments: espelho schema "
              + file);
    }
  }

  /**
   * Runs the DDL in one transaction for each table, since thousands of tables in one would exhaust
   * the server's lock table. After a failure, another init creates the rest.
   */
  private static void runDdl(Plan plan, PostgresSettings target) {
    try (PostgresSession session = new SessionFactory(target).open("espelho tools")) {
      for (String statements : plan.ddl()) {
        session.transaction(() -> session.execute(statements));
      }
      if (plan.controlDdl().filter(ControlSchemaDdl.Statement::permitted).isPresent()) {
        session.execute(plan.controlDdl().get().sql());
      }
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "creating the tables");
    }
  }

  /** Never overwrites a different script: the new one gets a numbered name instead. */
  private static Path writeScript(Path file, Plan plan) throws IOException {
    String record =
        plan.controlDdl()
            .map(
                it ->
                    "\n\n-- %s.\n%s"
                        .formatted(
                            it.required()
                                ? "For the tables that are read by query"
                                : "Enables the commit record",
                            it.sql()))
            .orElse("");
    String rest =
        plan.fromSqlServer()
            ? "-- espelho schema adds defaults, computed columns, indexes, checks, foreign keys and comments.\n"
            : "";
    String script =
        "-- The tables that the pipeline needs. Written by espelho init.\n%s\n%s%s\n"
            .formatted(rest, String.join("\n\n", plan.ddl()), record);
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
