package espelho.lab.sqlserver.tds;

import espelho.lab.sqlserver.engine.DatabaseRegistry;

/** What a connection needs from the server behind it. */
public interface TdsBackend {
  DatabaseRegistry databases();

  boolean accepts(String user, String password);

  /** Called once for each message from a client, before it is answered. */
  void roundTrip();

  /** Runs a request's statements, surrounded by the server's request hooks. */
  void execute(String sql, Runnable statements);
}
