package espelho.query.job;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.EspelhoException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.accumulators.LongCounter;

/** Copies blocks into their staging tables, and keeps each read's counts in accumulators. */
final class StagingCopier {
  private final ExtractionPlan plan;
  private final Supplier<PostgresSession> session;
  private final BiConsumer<String, Accumulator<?, ?>> onNewAccumulator;
  private final Map<String, LongCounter> counters = new HashMap<>();
  private final Set<Integer> failedReads = new HashSet<>();

  StagingCopier(
      ExtractionPlan plan,
      Supplier<PostgresSession> session,
      BiConsumer<String, Accumulator<?, ?>> onNewAccumulator) {
    this.plan = plan;
    this.session = session;
    this.onNewAccumulator = onNewAccumulator;
  }

  /** Returns false if the block's read has failed, now or earlier. */
  boolean accept(StagingBlock block) {
    if (failedReads.contains(block.read())) {
      return false;
    }
    if (!block.failure().isEmpty()) {
      fail(block.read(), block.failure());
    } else if (block.endsRange()) {
      count(ReadCounts.RANGES, block, 1);
    } else {
      copy(block, plan.reads().get(block.read()));
    }
    return !failedReads.contains(block.read());
  }

  private void copy(StagingBlock block, TableRead read) {
    try {
      count(ReadCounts.ROWS, block, session.get().copy(read.copy(), block.tuples()));
      count(ReadCounts.REMOVED_NULS, block, block.removedNuls());
    } catch (SQLException e) {
      String doing = "staging rows for " + read.layout().binding().target();
      fail(block.read(), ReadCounts.encode(PostgresErrors.explain(e, doing)));
    } catch (EspelhoException e) {
      fail(block.read(), ReadCounts.encode(e));
    }
  }

  private void count(String what, StagingBlock block, long amount) {
    counters.computeIfAbsent(what + block.read(), this::newCounter).add(amount);
  }

  private LongCounter newCounter(String name) {
    LongCounter counter = new LongCounter();
    onNewAccumulator.accept(name, counter);
    return counter;
  }

  private void fail(int read, String failure) {
    failedReads.add(read);
    ListAccumulator<String> failures = new ListAccumulator<>();
    failures.add(failure);
    onNewAccumulator.accept(ReadCounts.FAILURES + read, failures);
  }
}
