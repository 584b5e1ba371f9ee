package espelho.refresh;

import espelho.config.TableMapping;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.refresh.RefreshResult.Outcome;
import espelho.report.MessageReporter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Refreshes each queried table once, in this process, for a command that must see them caught up.
 * It takes turns with a running job.
 *
 * @param stop ends the round when it completes
 */
public record RefreshRound(RefreshPlan plan, MessageReporter reporter, CompletableFuture<?> stop) {

  /** Returns whether every table was refreshed. One that fails does not stop the others. */
  public boolean run() {
    List<TableName> stale = new ArrayList<>();
    for (TableMapping table : plan.pipeline().tables()) {
      if (stop.isDone() || !refresh(table)) {
        stale.add(table.source());
      }
    }
    if (!stale.isEmpty()) {
      reporter.error(
          "The target has not caught up on %s, read by query."
              .formatted(CheckFindings.abbreviate(stale)));
    }
    return stale.isEmpty();
  }

  private boolean refresh(TableMapping table) {
    RefreshResult result = attempt(table);
    if (result.outcome() == Outcome.LOCKED_OUT) {
      reporter.info("Waiting for the refresh of " + table.source() + " that is under way.");
    }
    // Each attempt has waited some seconds for the lock.
    while (result.outcome() == Outcome.LOCKED_OUT && !stop.isDone()) {
      result = attempt(table);
    }
    result.warnings().forEach(reporter::warn);
    if (result.outcome() == Outcome.REFRESHED) {
      reporter.info("Refreshed " + table.source() + ": " + result.counts() + ".");
    } else if (!stop.isDone()) {
      reporter.error("The refresh of " + table.source() + " failed. " + result.failure());
    }
    return result.outcome() == Outcome.REFRESHED;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Aborting cannot fail.
  private RefreshResult attempt(TableMapping table) {
    TableRefresh refresh = new TableRefresh(plan, table);
    stop.thenRun(refresh::abort);
    return refresh.run(plan.trustTarget());
  }
}
