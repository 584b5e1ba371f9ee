package espelho.lab.bench;

/**
 * One of the writers that the benchmark compares: Espelho, the peer ({@link StockJob}) or the
 * {@link SingleConnectionContender}. Each writes to its own database.
 */
interface BenchContender extends AutoCloseable {
  String ESPELHO = "espelho";
  String PEER = "peer";
  String LIMIT = "limit";

  /** The action that starts a timed run. */
  interface Start {
    void run() throws Exception;
  }

  String name();

  BenchTarget target();

  /** The process whose CPU time is reported as "client". */
  ProcessHandle client();

  /** Prepares the events without letting the contender see them; the result releases them. */
  Start prepare(Iterable<RowEvent> events) throws Exception;

  /** Throws if the contender has failed. */
  void requireRunning() throws Exception;
}
