package espelho.lab.bench;

import java.time.Instant;

/**
 * One of the writers that the benchmark compares: Espelho, the peer ({@link StockJob}) or the
 * {@link SingleConnectionContender}. Each writes to its own database.
 */
interface BenchContender extends AutoCloseable {
  String ESPELHO = "espelho";
  String PARALLEL = "parallel";
  String PEER = "peer";
  String PEER_INDEXES_AFTER = "peer_indexes_after";
  String LIMIT = "limit";

  /** The action that starts a timed run. */
  interface Start {
    void run() throws Exception;

    /** Runs it, and returns the instant from which the run is timed. */
    default Instant begin() throws Exception {
      Instant now = Instant.now();
      run();
      return now;
    }
  }

  String name();

  BenchTarget target();

  /** The process whose CPU time is reported as "client". */
  ProcessHandle client();

  /** Prepares the events without letting the contender see them; the result releases them. */
  Start prepare(Iterable<RowEvent> events) throws Exception;

  /** Empties the target, and prepares its load. */
  default Start prepareLoad(Iterable<RowEvent> rows) throws Exception {
    target().truncate();
    return prepare(rows);
  }

  /** Whether a load ends without the secondary indexes, which the benchmark must then build. */
  default boolean leavesIndexesToBuild() {
    return false;
  }

  /** Throws if the contender has failed. */
  void requireRunning() throws Exception;
}
