package espelho.cli;

import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.config.SpellingSuggestion;
import espelho.config.SqlServerSettings;
import espelho.model.Findings;
import espelho.model.NameMatching;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ProgressListener;
import espelho.ops.verify.CdcComparisonSource;
import espelho.ops.verify.ComparisonSource;
import espelho.ops.verify.QueryComparisonSource;
import espelho.ops.verify.Verifier;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "verify", description = "Compares every row of the source with the target's.")
final class VerifyCommand implements Callable<Integer> {
  static final int LISTED = 20;
  private static final int MOST_LISTED = 10_000;

  private final CommandContext context;

  @Mixin private ToolOptions options = new ToolOptions();

  @Option(
      names = "--table",
      paramLabel = "T",
      description = "Only this table, by its source's or its target's name. May be repeated.")
  private List<String> names = new ArrayList<>();

  @Option(names = "--repair", description = "Mend the rows that differ. The job may keep running.")
  private boolean repair;

  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "How many differences to list for each table (default 20). All are counted.")
  private int limit = LISTED;

  @Option(names = "--json", description = "Print the result as JSON.")
  private boolean json;

  VerifyCommand(CommandContext context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    if (limit < 0 || limit > MOST_LISTED) {
      context.console().complain("--limit takes a number from 0 to " + MOST_LISTED + ".");
      return ExitStatus.REFUSED;
    }
    PipelineSettings pipeline = options.read(context).orElse(null);
    if (pipeline != null && pipeline.source() instanceof KafkaSourceSettings) {
      context
          .console()
          .complain(
              "A topic has no table to compare with, so verify cannot be used with a Kafka source. status tells whether the target has caught up.");
      return ExitStatus.REFUSED;
    }
    try (InspectedPipeline inspected =
        pipeline == null ? null : ToolOptions.open(pipeline, context).orElse(null)) {
      return inspected == null ? ExitStatus.REFUSED : verify(inspected);
    }
  }

  private int verify(InspectedPipeline inspected) {
    Findings findings = new Findings();
    Verifier.check(inspected, findings);
    List<TableBinding> tables =
        names.isEmpty()
            ? inspected.tables()
            : names.stream()
                .flatMap(name -> named(name, inspected.tables(), findings))
                .distinct()
                .toList();
    if (repair) {
      inspected.claims(tables).checkWritable(findings);
    }
    FindingsPrinter.print(findings, context.console());
    if (findings.hasProblems()) {
      return ExitStatus.REFUSED;
    }
    VerifyReport report =
        new VerifyReport(
            Verifier.run(
                inspected,
                VerifyCommand::open,
                tables,
                new Verifier.Options(repair, limit),
                new ToolProgressPrinter(context)));
    (json ? List.of(report.json()) : report.lines(repair)).forEach(context.console()::say);
    return report.exitStatus();
  }

  /** A source's name wins over a target's, and one with its schema over one without. */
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

  static ComparisonSource open(InspectedPipeline inspected, ProgressListener listener) {
    return inspected.pipeline().source() instanceof QuerySourceSettings query
        ? new QueryComparisonSource(inspected, query, listener)
        : new CdcComparisonSource(
            inspected, (SqlServerSettings) inspected.pipeline().source(), listener);
  }
}
