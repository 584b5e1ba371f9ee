package espelho.refresh;

import espelho.config.PipelineSettings;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Shows that a job without streamed tables is running, and keeps a second copy out. Such a job
 * locks a table only while it refreshes it, so it holds one more lock, named after the pipeline.
 */
public final class RefreshLease implements AutoCloseable {
  private final AdvisoryLocks lock;
  private final SessionFactory sessions;
  private final String applicationName;
  private @Nullable PostgresSession session;

  RefreshLease(RefreshPlan plan) {
    lock = new AdvisoryLocks(List.of(nameOf(plan.pipeline())));
    sessions = new SessionFactory(plan.pipeline().postgres());
    // The same after a restart of the task, which then ends the session that it left behind.
    applicationName =
        "espelho %.18s refreshes %d"
            .formatted(plan.pipeline().name(), plan.submittedAt().toEpochMilli());
  }

  /** No table has this name, since none is in a schema without one. It never changes. */
  public static TableName nameOf(PipelineSettings pipeline) {
    return new TableName("", "refreshes of " + pipeline.name());
  }

  /** The application name of the job that holds the lease. */
  public static Optional<String> holder(PipelineSettings pipeline) {
    return SessionFactory.withSession(
        pipeline.postgres(),
        "espelho check",
        "listing its locks",
        new AdvisoryLocks(List.of(nameOf(pipeline)))::holder);
  }

  /** Takes the lease unless it is still held. Fails as superseded if another job has it. */
  synchronized void renew() {
    try {
      if (session != null && isAlive(session)) {
        return;
      }
      PostgresSession opened = sessions.open(applicationName);
      session = null;
      try {
        lock.acquire(opened, applicationName);
      } catch (SQLException | EspelhoException e) {
        opened.close();
        throw e;
      }
      session = opened;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "locking the pipeline");
    }
  }

  private static boolean isAlive(PostgresSession held) {
    try {
      held.backendPid();
      return true;
    } catch (SQLException lost) {
      held.close();
      return false;
    }
  }

  @Override
  public void close() {
    sessions.abort();
    synchronized (this) {
      if (session != null) {
        session.close();
      }
    }
  }
}
