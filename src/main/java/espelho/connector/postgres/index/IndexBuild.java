package espelho.connector.postgres.index;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt to build a dropped index. It goes by what it finds in the catalog, so it may follow
 * one that was cut short anywhere, or a user's own.
 */
record IndexBuild(PostgresSession session, DroppedIndexTable store, boolean concurrently) {
  private static final Logger LOG = LoggerFactory.getLogger(IndexBuild.class);

  /**
   * A build takes as long as its table is large, and a concurrent one outwaits old transactions.
   */
  private static final Map<String, String> SETTINGS =
      Map.of("statement_timeout", "0", "lock_timeout", "0", "default_tablespace", "");

  /**
   * Returns the failure, or nothing if the index is no longer owed. Its kind is BAD_RECORD if the
   * table's rows are the cause. After a transient one, the session is to be closed.
   */
  Optional<EspelhoException> run(DroppedIndex known) {
    try {
      // Its table may have been renamed, or the index given up, during a load of hours.
      DroppedIndex index = store.reread(session, known).orElse(null);
      return index == null
          ? Optional.empty()
          : DdlSession.run(session, SETTINGS, () -> attempt(index));
    } catch (SQLException e) {
      return Optional.of(failure(known, e));
    }
  }

  private Optional<EspelhoException> attempt(DroppedIndex index) throws SQLException {
    if (!index.hasTable()) {
      LOG.warn("{}", index.finding());
      return Optional.empty();
    }
    Optional<CheckFindings.Finding> obstacle = store.obstacle(session, index.tableOid);
    if (obstacle.isPresent()) {
      return Optional.of(failure(index, Kind.MISCONFIGURED, obstacle.get().toString()));
    }
    try {
      if (!makeValid(index)) {
        return Optional.of(
            failure(
                index,
                Kind.MISCONFIGURED,
                "Another index has taken its name. Rename that one, and run again."));
      }
      finish(index);
      return Optional.empty();
    } catch (SQLException e) {
      cleanUpAfter(index, e);
      if (PostgresErrors.kind(e) == Kind.TRANSIENT) {
        throw e;
      }
      return Optional.of(failure(index, e));
    }
  }

  /** Builds the index, unless someone else does. Returns false if another index has its name. */
  private boolean makeValid(DroppedIndex index) throws SQLException {
    while (true) {
      dropLeftover(index);
      IndexCatalog.Found found = find(index).orElse(null);
      if (found == null) {
        if (create(index)) {
          return true;
        }
      } else if (!found.isSameAs(index) || found.valid()) {
        return found.isSameAs(index);
      } else {
        // Waiting for the other build's lock would deadlock, as it waits for older snapshots.
        session.execute("select pg_sleep(0.2)");
      }
    }
  }

  /**
   * Returns false if another session took the name first: a plain build is unseen until it ends.
   */
  private boolean create(DroppedIndex index) throws SQLException {
    long start = System.nanoTime();
    session.execute(
        "select set_config('default_tablespace', ?, false)", index.definition.tablespace());
    try {
      DdlSession.execute(session, index.definition.create(index.table(), concurrently));
    } catch (SQLException e) {
      if (PostgresErrors.kind(e) != Kind.TRANSIENT
          && find(index).filter(IndexCatalog.Found::valid).isPresent()) {
        return false;
      }
      throw e;
    }
    LOG.info(
        "Built the index {}{} in {} ms.",
        index,
        concurrently ? " concurrently" : "",
        (System.nanoTime() - start) / 1_000_000);
    return true;
  }

  /**
   * An invalid index slows every write, and may refuse some. A cancelled build leaves it to the
   * next attempt, since its writer is stopping.
   */
  private void cleanUpAfter(DroppedIndex index, SQLException failure) throws SQLException {
    try {
      if (!PostgresErrors.isCancelled(failure)) {
        dropLeftover(index);
      }
    } catch (SQLException dropping) {
      // Only a transient failure is sure to be followed by another attempt, on a new session.
      if (PostgresErrors.kind(dropping) == Kind.TRANSIENT
          && PostgresErrors.kind(failure) != Kind.TRANSIENT) {
        throw dropping;
      }
    }
  }

  private void finish(DroppedIndex index) throws SQLException {
    for (String statement : index.definition.afterCreate(index.table())) {
      DdlSession.execute(session, statement);
    }
    if (find(index).filter(IndexCatalog.Found::hasExpressions).isPresent()) {
      // The expressions' statistics went with the index, and autovacuum may have been here since.
      DdlSession.execute(session, "ANALYZE " + SqlNames.quote(index.table()));
    }
    store.remove(session, index);
  }

  /** Only one with this name, table and definition, on which nobody is at work. */
  private void dropLeftover(DroppedIndex index) throws SQLException {
    if (find(index).filter(found -> found.abandoned() && found.isSameAs(index)).isPresent()) {
      DdlSession.execute(
          session, "DROP INDEX CONCURRENTLY " + index.definition.quotedOn(index.table()));
    }
  }

  private Optional<IndexCatalog.Found> find(DroppedIndex index) throws SQLException {
    return IndexCatalog.find(session, index.table(), index.name());
  }

  private static EspelhoException failure(DroppedIndex index, SQLException error) {
    Kind kind = PostgresErrors.kind(error);
    String cause =
        PostgresErrors.isConflict(error)
            ? "Two rows have the same value in it (SQLSTATE 23505)."
            : "PostgreSQL failed: " + PostgresErrors.describe(error) + ".";
    String remedy =
        kind == Kind.BAD_RECORD
            ? " The server's log has the details. Correct the rows at the source, and run again."
            : " The server's log has the details. Mend that, and run again.";
    return failure(index, kind, cause + remedy);
  }

  static EspelhoException failure(DroppedIndex index, Kind kind, String why) {
    return new EspelhoException(
        kind,
        "The index %s was dropped for a load, and could not be built again. %s %s"
            .formatted(index, why, index.byHand()));
  }
}
