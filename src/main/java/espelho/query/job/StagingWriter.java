package espelho.query.job;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.EspelhoException;
import java.sql.SQLException;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * The extraction job's sink: copies blocks into their staging tables, and reports each read's
 * counts in accumulators. It emits nothing.
 */
final class StagingWriter extends RichFlatMapFunction<StagingBlock, Void> {
  private static final long serialVersionUID = 1L;

  private final ExtractionPlan plan;
  private transient @Nullable PostgresSession session;

  StagingWriter(ExtractionPlan plan) {
    this.plan = plan;
  }

  @Override
  public void flatMap(StagingBlock block, Collector<Void> nothing) {
    if (getRuntimeContext().getAccumulator(ReadCounts.FAILURES + block.read()) != null) {
      return;
    }
    if (!block.failure().isEmpty()) {
      fail(block.read(), block.failure());
    } else if (block.endsRange()) {
      count(ReadCounts.RANGES, block, 1);
    } else {
      copy(block, plan.reads().get(block.read()));
    }
  }

  private void copy(StagingBlock block, TableRead read) {
    try {
      if (session == null) {
        session = new SessionFactory(plan.target()).open(plan.name());
      }
      count(ReadCounts.ROWS, block, session.copy(read.copy(), block.tuples()));
      count(ReadCounts.REMOVED_NULS, block, block.removedNuls());
    } catch (SQLException e) {
      String doing = "staging rows for " + read.layout().binding().target();
      fail(block.read(), ReadCounts.encode(PostgresErrors.explain(e, doing)));
      close();
    } catch (EspelhoException e) {
      fail(block.read(), ReadCounts.encode(e));
    }
  }

  private void count(String what, StagingBlock block, long amount) {
    getRuntimeContext().getLongCounter(what + block.read()).add(amount);
  }

  private void fail(int read, String failure) {
    ListAccumulator<String> failures = new ListAccumulator<>();
    failures.add(failure);
    getRuntimeContext().addAccumulator(ReadCounts.FAILURES + read, failures);
  }

  @Override
  public void close() {
    if (session != null) {
      session.close();
      session = null;
    }
  }
}
