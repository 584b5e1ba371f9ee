package espelho.lab.sqlserver.engine;

import java.util.function.Consumer;

/**
 * A transaction that has reserved a rowversion and commits later. Its first row gets that version,
 * and MIN_ACTIVE_ROWVERSION() cannot pass it until the commit. It holds no locks, as if readers
 * used snapshot isolation.
 */
public final class OpenTransaction {
  private final Database database;
  private final long rowVersion;

  OpenTransaction(Database database, long rowVersion) {
    this.database = database;
    this.rowVersion = rowVersion;
  }

  public Lsn commit(Consumer<Transaction> body) {
    return database.run(body, rowVersion);
  }
}
