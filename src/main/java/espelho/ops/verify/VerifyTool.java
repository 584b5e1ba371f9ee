package espelho.ops.verify;

import espelho.config.PipelineSettings;
import espelho.config.SpellingSuggestion;
import espelho.config.TableMapping;
import espelho.model.CheckFindings;
import espelho.model.IdentifierNames;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.report.CommandOutcome;
import espelho.report.MessageReporter;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Carries out {@code verify}: chooses the tables, checks that it may run, and compares them. */
public record VerifyTool(
    MessageReporter reporter,
    ToolProgressListener progress,
    TableVerifier.Options options,
    boolean json) {
  /** How many differences are listed for each table, unless the user says otherwise. */
  public static final int DEFAULT_LISTED = 20;

  /**
   * Compares the named tables, or all of them if none is named.
   *
   * @param source empty if the source has no tables to compare with
   */
  public CommandOutcome run(
      PipelineSettings pipeline, Optional<ComparisonSource.Factory> source, List<String> names) {
    if (source.isEmpty()) {
      return reporter.refuse(
          "A topic has no table to compare with, so verify cannot be used with a Kafka source. status tells whether the target has caught up.");
    }
    return InspectedPipeline.use(
        pipeline, reporter, inspected -> verify(inspected, source.get(), names));
  }

  private CommandOutcome verify(
      InspectedPipeline inspected, ComparisonSource.Factory source, List<String> names) {
    CheckFindings findings = new CheckFindings();
    List<TableBinding> tables =
        names.isEmpty()
            ? inspected.tables()
            : names.stream()
                .flatMap(name -> named(name, inspected.tables(), findings))
                .distinct()
                .toList();
    if (!tables.stream().map(inspected::mapping).allMatch(TableMapping::isQueried)
        && inspected.replica().isEmpty()) {
      CheckFindings.Finding none = InspectedPipeline.noMarker(inspected.pipeline());
      findings.problem(none.what(), none.remedy());
    }
    if (options.repair()) {
      inspected.checkWritable(tables, findings);
    }
    source.check(inspected, tables, findings);
    reporter.findings(findings);
    if (findings.hasProblems()) {
      return CommandOutcome.REFUSED;
    }
    VerifyReport result = TableVerifier.run(inspected, source, tables, options, progress);
    (json ? List.of(result.json()) : result.lines(options.repair())).forEach(reporter::info);
    return result.outcome();
  }

  /** Finds a {@code --table}. Qualified names come first, and the source's before the target's. */
  private static Stream<TableBinding> named(
      String name, List<TableBinding> tables, CheckFindings findings) {
    List<TableBinding> found =
        Stream.<Function<TableBinding, String>>of(
                table -> table.source().toString(),
                table -> table.target().toString(),
                table -> table.source().name(),
                table -> table.target().name())
            .map(nameOf -> IdentifierNames.matching(name, tables, nameOf))
            .filter(some -> !some.isEmpty())
            .findFirst()
            .orElse(List.of());
    if (found.isEmpty()) {
      findings.problem(
          "The file maps no table " + name + ".",
          SpellingSuggestion.closeTo(
                  name, tables.stream().map(table -> table.source().toString()).toList())
              .map(close -> "Did you mean " + close + "?")
              .orElse("Name one of its tables."));
    } else if (found.size() > 1) {
      findings.problem("Several mapped tables are called " + name + ".", "Give the schema too.");
    }
    return found.stream();
  }
}
