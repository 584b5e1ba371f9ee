package espelho.ops.verify;

import espelho.config.PipelineSettings;
import espelho.config.SpellingSuggestion;
import espelho.model.Findings;
import espelho.model.NameMatching;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ProgressListener;
import espelho.report.Outcome;
import espelho.report.Reporter;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** Carries out {@code verify}: chooses the tables, checks that it may run, and compares them. */
public final class VerifyTool {
  /** How many differences are listed for each table, unless the user says otherwise. */
  public static final int DEFAULT_LISTED = 20;

  private final Reporter reporter;
  private final ProgressListener progress;
  private final Consumer<VerifyResult> printer;

  public VerifyTool(Reporter reporter, ProgressListener progress, Consumer<VerifyResult> printer) {
    this.reporter = reporter;
    this.progress = progress;
    this.printer = printer;
  }

  /**
   * Compares the named tables, or all of them if none is named.
   *
   * @param source empty if the source has no tables to compare with
   */
  public Outcome run(
      PipelineSettings pipeline,
      Optional<ComparisonSource.Factory> source,
      List<String> names,
      Verifier.Options options) {
    if (source.isEmpty()) {
      reporter.error(
          "A topic has no table to compare with, so verify cannot be used with a Kafka source. status tells whether the target has caught up.");
      return Outcome.REFUSED;
    }
    return InspectedPipeline.use(
        pipeline, reporter, inspected -> verify(inspected, source.get(), names, options));
  }

  private Outcome verify(
      InspectedPipeline inspected,
      ComparisonSource.Factory source,
      List<String> names,
      Verifier.Options options) {
    Findings findings = new Findings();
    Verifier.check(inspected, findings);
    List<TableBinding> tables =
        names.isEmpty()
            ? inspected.tables()
            : names.stream()
                .flatMap(name -> named(name, inspected.tables(), findings))
                .distinct()
                .toList();
    if (options.repair()) {
      inspected.claims(tables).checkWritable(findings);
    }
    reporter.findings(findings);
    if (findings.hasProblems()) {
      return Outcome.REFUSED;
    }
    VerifyResult result =
        new VerifyResult(Verifier.run(inspected, source, tables, options, progress));
    printer.accept(result);
    return result.outcome();
  }

  /**
   * Finds a {@code --table}. Qualified names are tried first, and the source's before the target's.
   */
  private static Stream<TableBinding> named(
      String name, List<TableBinding> tables, Findings findings) {
    List<TableBinding> found =
        Stream.<Function<TableBinding, String>>of(
                table -> table.source().toString(),
                table -> table.target().toString(),
                table -> table.source().name(),
                table -> table.target().name())
            .map(spelling -> NameMatching.matching(name, tables, spelling))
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
