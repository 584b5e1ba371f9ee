package espelho.cli;

import espelho.config.PipelineDraft;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.tools.init.Setup;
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

  private final Context context;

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

  InitCommand(Context context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    Findings findings = new Findings();
    Path file = options.file();
    PipelineDraft draft = PipelineDraft.read(file, findings).orElse(null);
    Setup setup =
        draft == null ? null : Setup.plan(draft, patterns, createTables, findings).orElse(null);
    if (setup != null
        && ((setup.added() > 0 && !Files.isWritable(file))
            || (!setup.ddl().isEmpty() && !Files.isWritable(file.toAbsolutePath().getParent())))) {
      findings.problem(
          "init adds to " + file + " and writes a script beside it, and may not.",
          "Make the file and its folder writable, or work on a copy.");
    }
    Report.print(findings, context.console());
    if (draft == null || setup == null || findings.hasProblems()) {
      return ExitStatus.REFUSED;
    }
    try {
      carryOut(draft, setup);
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

  private void carryOut(PipelineDraft draft, Setup setup) throws IOException {
    Path file = options.file();
    if (setup.added() > 0) {
      draft.add(setup.entries());
      say("Added " + Report.count(setup.added(), "table") + " to " + file + ".");
    } else {
      say(
          "Added no table to "
              + file
              + ", which maps "
              + Report.count(draft.tables().size(), "table")
              + "."
              + (patterns.isEmpty() ? " To add more, name them with --tables." : ""));
    }
    if (!setup.existing().isEmpty()) {
      List<TableName> existing = setup.existing();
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
        setup.ddl().isEmpty() ? Optional.empty() : Optional.of(write(setup.script()));
    script.ifPresent(
        path ->
            say("The DDL for " + Report.count(setup.missing(), "table") + " is in " + path + "."));
    if (createTables) {
      setup.createTables(draft.target());
    }
    if (createTables && script.isPresent()) {
      say(
          "Created "
              + Report.count(setup.missing(), "table")
              + " in "
              + draft.target().database()
              + ".");
    }
    setup
        .recordDdl()
        .filter(record -> !record.permitted() && (createTables || script.isEmpty()))
        .ifPresent(
            record ->
                say(
                    "\nThe commit record lets the job catch up after the target is restored. To enable it, have someone who may run:\n  "
                        + record.statement()));
    if (!setup.preparations().isEmpty()) {
      say(
          "\nChange data capture is off for some of the mapped tables. Run at the source (the database needs a sysadmin, a table db_owner):");
      setup.preparations().forEach(statement -> say("  " + statement));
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
}
