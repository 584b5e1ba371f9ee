package espelho.connector.postgres.write;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.TableName;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.List;

/** Takes the rows that one transaction cannot write, and stores them in that transaction. */
public interface DeadLetterSink {
  /** Opens a sink for each attempt at a transaction. */
  interface Factory {
    DeadLetterSink open(PostgresSession session, LockedTables tables) throws SQLException;
  }

  /** Takes a row that PostgreSQL rejected. It is stored by the next {@link #written}. */
  void reject(RejectedRow row);

  /**
   * Called once a step's batches for a table are written. Stores the step's dead letters, and
   * updates those that its rows supersede.
   */
  void written(TableName source, List<Batch> batches) throws SQLException;

  /** Fails if committing would leave more dead letters open than {@link #limit}. */
  void checkLimit() throws SQLException;

  /** The setting {@code max_dead_letters}. */
  int limit();

  /** The zone in which the keys of dead letters are read. */
  ZoneId sourceTimeZone();
}
