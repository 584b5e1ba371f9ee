package espelho.ops.cutover;

import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.refresh.RefreshPlan;
import espelho.refresh.RefreshRound;
import espelho.report.MessageReporter;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * For a stream's pipeline with queried tables. These catch up by one more refresh, which the
 * cutover makes itself, since a running job's next one may be hours away.
 *
 * @param stream empty if every table is queried
 */
public record MixedCatchUpCheck(InspectedPipeline inspected, Optional<CatchUpCheck> stream)
    implements CatchUpCheck {

  @Override
  public void check(CheckFindings findings) {
    stream.ifPresent(streamed -> streamed.check(findings));
  }

  @Override
  public boolean awaitRunningJob(ToolProgressListener listener, MessageReporter reporter) {
    if (!stream.map(it -> it.awaitRunningJob(listener, reporter)).orElseGet(inspected::isRunning)) {
      return false;
    }
    listener.report("refreshing the queried tables");
    CheckFindings findings = new CheckFindings();
    Optional<RefreshPlan> plan = RefreshPlan.check(inspected.pipeline(), false, false, findings);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    if (!new RefreshRound(plan.orElseThrow(), reporter, new CompletableFuture<>()).run()) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "No sequence was moved. Settle that, and run cutover again.");
    }
    return true;
  }

  @Override
  public Optional<String> whyWritesAreUndetectable() {
    List<TableName> queried = inspected.queried().orElseThrow().sources();
    String because =
        "reading %s by query shows no changes".formatted(CheckFindings.abbreviate(queried));
    return Optional.of(stream.flatMap(CatchUpCheck::whyWritesAreUndetectable).orElse(because));
  }

  @Override
  public boolean isWrittenAfter(LogPositions applied) {
    return stream.filter(streamed -> streamed.isWrittenAfter(applied)).isPresent();
  }
}
