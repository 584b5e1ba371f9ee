package espelho.lab.bench;

/**
 * One of the writers that the benchmark compares: Espelho, the peer ({@link StockJob}) or the
 * {@link SingleConnectionLimit}. Each writes to its own database.
 */
interface Contender extends AutoCloseable {
  String ESPELHO = "espelho";
  String PEER = "peer";
  String LIMIT = "limit";

  /** The action that starts a timed run. */
  interface Start {
    void go() throws Exception;
  }

  String name();

  BenchTarget replica();

  /** The process whose CPU time is reported as "client". */
  ProcessHandle client();

  /** Prepares the events without letting the contender see them; the result releases them. */
  Start hold(Iterable<RowEvent> events) throws Exception;

  /** Throws if the contender has failed. */
  void requireRunning() throws Exception;
}
