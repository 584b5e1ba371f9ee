package espelho.cli;

import espelho.config.QuerySourceSettings;
import espelho.config.SourceSettings;
import espelho.config.SqlServerSettings;
import espelho.config.yaml.PipelineFileEditor;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.ops.catalog.SourceCatalog;
import espelho.ops.init.InitPlan;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "init",
    description = "Adds the source's tables to FILE, and writes the target's DDL beside it.")
final class InitCommand implements Callable<Integer> {
  private static final int MOST_NAMED = 5;

  private final CommandContext context;

  @Mixin private ToolOptions options = new ToolOptions();

  @Option(
      names = "--tables",
      paramLabel = "PATTERN",
      split = ",",
      description =
          "The tables to add, as in 'dbo.*,sales.Order*'. Without it: all, unless FILE has some.")
  private List<String> patterns = new ArrayList<>();

  @Option(
      names = "--create-tables",
      description = "Also create the mapped tables that the target lacks.")
  private boolean createTables;

  InitCommand(CommandContext context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    Findings findings = new Findings();
    Path file = options.file();
    PipelineFileEditor draft = PipelineFileEditor.read(file, findings).orElse(null);
    InitPlan plan =
        draft == null
            ? null
            : InitPlan.plan(draft, catalog(draft.source()), patterns, createTables, findings)
                .orElse(null);
    if (plan != null
        && ((plan.added() > 0 && !Files.isWritable(file))
            || (!plan.ddl().isEmpty() && !Files.isWritable(file.toAbsolutePath().getParent())))) {
      findings.problem(
          "init adds to " + file + " and writes a script beside it, and may not.",
          "Make the file and its folder writable, or work on a copy.");
    }
    FindingsPrinter.print(findings, context.console());
    if (draft == null || plan == null || findings.hasProblems()) {
      return ExitStatus.REFUSED;
    }
    try {
      carryOut(draft, plan);
    } catch (IOException e) {
      context
          .console()
          .complain(
              file
                  + ", or the script beside it, cannot be written: "
                  + e.getMessage()
                  + ". Mend that, and run init again.");
      return ExitStatus.FAILED;
    }
    return ExitStatus.DONE;
  }

  private void carryOut(PipelineFileEditor draft, InitPlan plan) throws IOException {
    Path file = options.file();
    if (plan.added() > 0) {
      draft.add(plan.entries());
      say("Added " + FindingsPrinter.count(plan.added(), "table") + " to " + file + ".");
    } else {
      say(
          "Added no table to "
              + file
              + ", which maps "
              + FindingsPrinter.count(draft.tables().size(), "table")
              + "."
              + (patterns.isEmpty() ? " To add more, name them with --tables." : ""));
    }
    if (!plan.existing().isEmpty()) {
      List<TableName> existing = plan.existing();
      context
          .console()
          .warn(
              "Warning: The target already has "
                  + existing.stream()
                      .limit(MOST_NAMED)
                      .map(TableName::toString)
                      .collect(Collectors.joining(", "))
                  + (existing.size() > MOST_NAMED
                      ? " and " + (existing.size() - MOST_NAMED) + " more"
                      : "")
                  + ".\n  init changes no table, but the first run replaces the rows of each. To keep them, edit target_table.");
    }
    Optional<Path> script =
        plan.ddl().isEmpty() ? Optional.empty() : Optional.of(write(plan.script()));
    script.ifPresent(
        path ->
            say(
                "The DDL for "
                    + FindingsPrinter.count(plan.missing(), "table")
                    + " is in "
                    + path
                    + "."));
    if (createTables) {
      plan.createTables(draft.target());
    }
    if (createTables && script.isPresent()) {
      say(
          "Created "
              + FindingsPrinter.count(plan.missing(), "table")
              + " in "
              + draft.target().database()
              + ".");
    }
    plan.recordDdl()
        .filter(record -> !record.permitted() && (createTables || script.isEmpty()))
        .ifPresent(
            record ->
                say(
                    "\nThe commit record lets the job catch up after the target is restored. To enable it, have someone who may run:\n  "
                        + record.statement()));
    if (!plan.preparations().isEmpty()) {
      say(
          "\nChange data capture is off for some of the mapped tables. Run at the source (the database needs a sysadmin, a table db_owner):");
      plan.preparations().forEach(statement -> say("  " + statement));
    }
    say(
        script.isPresent() && !createTables
            ? "\nNext: run that script on the target, or run init again with --create-tables. Then: espelho run "
                + file
            : "\nNext: espelho run " + file);
  }

  /** A script that is already there with other contents stays, and this one gets a number. */
  private Path write(String script) throws IOException {
    String stem = options.file().getFileName().toString().replaceFirst("(?<=.)\\.[^.]*$", "");
    byte[] bytes = script.getBytes(StandardCharsets.UTF_8);
    for (int number = 1; ; number++) {
      Path path = options.file().resolveSibling(stem + (number == 1 ? "" : "-" + number) + ".sql");
      if (Files.notExists(path, LinkOption.NOFOLLOW_LINKS)) {
        return Files.write(path, bytes, StandardOpenOption.CREATE_NEW);
      } else if (Files.isRegularFile(path)
          && Files.size(path) == bytes.length
          && Arrays.equals(Files.readAllBytes(path), bytes)) {
        return path;
      }
    }
  }

  private void say(String line) {
    context.console().say(line);
  }

  static Optional<SourceCatalog.Factory> catalog(SourceSettings source) {
    return source instanceof QuerySourceSettings query
        ? Optional.of(() -> SourceCatalog.of(query))
        : source instanceof SqlServerSettings capture
            ? Optional.of(() -> SourceCatalog.of(capture))
            : Optional.empty();
  }
}
