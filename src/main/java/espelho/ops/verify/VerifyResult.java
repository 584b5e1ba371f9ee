package espelho.ops.verify;

import espelho.ops.verify.TableReport.Verdict;
import espelho.report.Outcome;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

/** The result of a comparison: one report for each table. */
public record VerifyResult(List<TableReport> tables) {
  /** The worst of the tables' verdicts. */
  public Verdict verdict() {
    return tables.stream()
        .map(TableReport::verdict)
        .max(Comparator.naturalOrder())
        .orElse(Verdict.SKIPPED);
  }

  public Outcome outcome() {
    return switch (verdict()) {
      case DIFFERENT -> Outcome.DIFFERENT;
      case UNSURE -> Outcome.FAILED;
      default -> Outcome.DONE;
    };
  }

  /** How many source rows the target lacks, or has otherwise, outside an execution window. */
  public long outsideWindow() {
    return sum(TableReport::outsideWindow);
  }

  public long sum(ToLongFunction<TableReport> figure) {
    return tables.stream().mapToLong(figure).sum();
  }
}
