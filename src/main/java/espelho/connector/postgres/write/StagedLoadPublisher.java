package espelho.connector.postgres.write;

import static java.util.Objects.requireNonNull;

import espelho.commit.target.CommitTarget.SupportsStagedLoads;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.Batch;
import espelho.model.LoadPlan;
import espelho.model.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Publishes a writer's staged loads: in the background if it can, and otherwise on its first
 * session.
 */
public final class StagedLoadPublisher implements AutoCloseable {
  /** A small table is published in this time, and need not wait for the next checkpoint. */
  private static final Duration FIRST_WAIT = Duration.ofMillis(200);

  private final PostgresSession first;
  private final LockedTables tables;
  private final ExtraSessions sessions;
  private final String controlSchema;
  private @Nullable BackgroundPublication background;

  public StagedLoadPublisher(
      PostgresSession first, LockedTables tables, ExtraSessions sessions, String controlSchema) {
    this.first = first;
    this.tables = tables;
    this.sessions = sessions;
    this.controlSchema = controlSchema;
  }

  public static String doing(Set<TableName> sources) {
    return "publishing the staged load of " + SqlNames.join(sources, ", ", TableName::toString);
  }

  /** See {@link SupportsStagedLoads#preparePublishing}. */
  public Set<TableName> prepare(Map<TableName, LoadPlan> due) throws SQLException {
    if (background != null) {
      return background.isReady(Duration.ZERO) ? background.sources() : Set.of();
    }
    Map<TableName, CatalogTable> staged = describe(due.keySet());
    int committerBackend = first.backendPid();
    PostgresSession session = sessions.lend().orElse(null);
    if (session == null) {
      return due.keySet();
    }
    background = new BackgroundPublication(session, tables, due.keySet(), committerBackend);
    background.start(doing(due.keySet()), () -> merge(session, staged, due));
    return background.isReady(FIRST_WAIT) ? background.sources() : Set.of();
  }

  /**
   * Must be told of every write that has been committed.
   *
   * @param blocked the tables that had blocked rows before or after it. Those are written from
   *     outside the steps
   */
  public void afterWrite(List<List<Batch>> steps, Set<TableName> blocked) {
    if (background != null) {
      if (!Collections.disjoint(blocked, background.sources())) {
        background.giveUp("rows wait for a unique value");
      }
      steps.forEach(background::follow);
    }
  }

  public void publish(Map<TableName, LoadPlan> due) throws SQLException {
    Map<TableName, LoadPlan> left = new TreeMap<>(due);
    if (background != null) {
      if (background.commit()) {
        left.keySet().removeAll(background.sources());
      }
      background = null;
      sessions.endLoan();
    }
    if (!left.isEmpty()) {
      Map<TableName, CatalogTable> staged = describe(left.keySet());
      tables.publishingTransaction(first, left.keySet(), () -> merge(first, staged, left));
    }
  }

  @Override
  public void close() {
    if (background != null) {
      background.close();
    }
  }

  private Map<TableName, CatalogTable> describe(Set<TableName> sources) throws SQLException {
    Map<TableName, CatalogTable> staged = new TreeMap<>();
    for (TableName source : sources) {
      staged.put(source, tables.stagedLoad(first, source, controlSchema).describe());
    }
    return staged;
  }

  private void merge(
      PostgresSession session, Map<TableName, CatalogTable> staged, Map<TableName, LoadPlan> plans)
      throws SQLException {
    for (Map.Entry<TableName, CatalogTable> load : staged.entrySet()) {
      boolean allowEmpty = requireNonNull(plans.get(load.getKey())).allowEmpty();
      tables.stagedLoad(session, load.getKey(), controlSchema).publish(load.getValue(), allowEmpty);
    }
  }
}
