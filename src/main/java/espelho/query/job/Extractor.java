package espelho.query.job;

import espelho.connector.postgres.session.PostgresSession;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Copies source rows into staging tables: by a Flink job, or on the calling thread. */
public interface Extractor {
  /** How many connections read the source at once. */
  int readers();

  /** Whether it copies through the pass's session, which alone can see a temporary table. */
  boolean usesPassSession();

  /**
   * Returns the counts of each of the plan's reads. A read that fails does not stop the others.
   *
   * @param session the pass's own session on the target, which is idle meanwhile
   * @param stop ends the reading when it completes
   */
  List<ReadCounts> run(
      ExtractionPlan plan,
      PostgresSession session,
      Consumer<String> progress,
      CompletableFuture<?> stop);
}
