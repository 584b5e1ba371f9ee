package espelho.query.job;

import static java.util.Objects.requireNonNull;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * The extraction job's sink: a {@link StagingCopier} with a session of its own. It emits nothing.
 */
final class StagingWriter extends RichFlatMapFunction<StagingBlock, Void> {
  private static final long serialVersionUID = 1L;

  private final ExtractionPlan plan;
  private transient @Nullable StagingCopier copier;
  private transient @Nullable PostgresSession session;

  StagingWriter(ExtractionPlan plan) {
    this.plan = plan;
  }

  @Override
  public void open(OpenContext context) {
    copier = new StagingCopier(plan, this::session, getRuntimeContext()::addAccumulator);
  }

  @Override
  public void flatMap(StagingBlock block, Collector<Void> nothing) {
    if (!requireNonNull(copier).accept(block)) {
      // The failure may have cost the connection, which the other reads need.
      close();
    }
  }

  private PostgresSession session() {
    if (session == null) {
      session = new SessionFactory(plan.target()).open(plan.name());
    }
    return session;
  }

  @Override
  public void close() {
    if (session != null) {
      session.close();
      session = null;
    }
  }
}
