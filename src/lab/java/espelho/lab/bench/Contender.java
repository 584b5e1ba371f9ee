package espelho.lab.bench;

/** Something that writes events to its own replica. */
interface Contender extends AutoCloseable {
  String ESPELHO = "espelho";
  String PEER = "peer";
  String LIMIT = "limit";

  /** What starts a timed run. */
  interface Start {
    void go() throws Exception;
  }

  String name();

  BenchTarget replica();

  /** The process whose CPU time is the client's. */
  ProcessHandle client();

  /** Makes the events ready, where the contender cannot yet see them. */
  Start hold(Iterable<RowEvent> events) throws Exception;

  /** Fails if the contender has. */
  void requireRunning() throws Exception;
}
