package espelho.cli;

import espelho.config.KafkaSettings;
import espelho.config.Pipeline;
import espelho.config.Spelling;
import espelho.model.Findings;
import espelho.model.Names;
import espelho.model.TableBinding;
import espelho.tools.Subject;
import espelho.tools.verify.Verification;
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

  private final Context context;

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

  VerifyCommand(Context context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    if (limit < 0 || limit > MOST_LISTED) {
      context.console().complain("--limit takes a number from 0 to " + MOST_LISTED + ".");
      return ExitStatus.REFUSED;
    }
    Pipeline pipeline = options.read(context).orElse(null);
    if (pipeline != null && pipeline.source() instanceof KafkaSettings) {
      context
          .console()
          .complain(
              "A topic has no table to compare with, so verify cannot be used with a Kafka source. status tells whether the target has caught up.");
      return ExitStatus.REFUSED;
    }
    try (Subject subject =
        pipeline == null ? null : ToolOptions.open(pipeline, context).orElse(null)) {
      return subject == null ? ExitStatus.REFUSED : verify(subject);
    }
  }

  private int verify(Subject subject) {
    Findings findings = new Findings();
    Verification.check(subject, findings);
    List<TableBinding> tables =
        names.isEmpty()
            ? subject.tables()
            : names.stream()
                .flatMap(name -> named(name, subject.tables(), findings))
                .distinct()
                .toList();
    if (repair) {
      subject.claims(tables).checkWritable(findings);
    }
    Report.print(findings, context.console());
    if (findings.hasProblems()) {
      return ExitStatus.REFUSED;
    }
    VerifyReport report =
        new VerifyReport(
            Verification.run(
                subject,
                tables,
                new Verification.Options(repair, limit),
                new ToolProgress(context)));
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
            .map(spelling -> Names.matching(name, tables, spelling))
            .filter(some -> !some.isEmpty())
            .findFirst()
            .orElse(List.of());
    if (found.isEmpty()) {
      findings.problem(
          "The file maps no table " + name + ".",
          Spelling.closeTo(name, tables.stream().map(table -> table.source().toString()).toList())
              .map(close -> "Did you mean " + close + "?")
              .orElse("Name one of its tables."));
    } else if (found.size() > 1) {
      findings.problem("Several mapped tables are called " + name + ".", "Give the schema too.");
    }
    return found.stream();
  }
}
