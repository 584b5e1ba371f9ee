package espelho.query.store;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.TableName;
import espelho.query.plan.TimeWindow;
import espelho.query.source.Watermark;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes and reads {@code ctrl_ingestion_runs}. */
public final class QueryRunLog {
  private static final String WRITE =
      """
      insert into %s values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
        case when ? then pg_catalog.clock_timestamp() end)
      on conflict (run_id) do update
      set (status, lower_bound, upper_bound, rows_read, rows_deduplicated, rows_quarantined,
           rows_inserted, rows_updated, rows_deleted, warnings, error, finished_at)
        = (excluded.status, excluded.lower_bound, excluded.upper_bound, excluded.rows_read, excluded.rows_deduplicated,
           excluded.rows_quarantined, excluded.rows_inserted, excluded.rows_updated, excluded.rows_deleted,
           excluded.warnings, excluded.error, excluded.finished_at)
      """;

  /** A window that was read before its end does not count as finished. */
  private static final String FINISHED =
      """
      select idempotency_key, window_start, window_end from %s
      where window_label is not null and idempotency_key = any (?::text[]) and status = 'succeeded' and window_end <= started_at
      """;

  private static final String RUNNING = "running";

  /** The watermarks between which a run reads. */
  public record Bounds(Optional<Watermark> lower, Optional<Watermark> upper) {
    public static final Bounds NONE = new Bounds(Optional.empty(), Optional.empty());
  }

  private final PostgresSession session;
  private final String table;
  private final String pipeline;

  public QueryRunLog(PostgresSession session, ControlTables schema, String pipeline) {
    this.session = session;
    this.table = schema.table("ctrl_ingestion_runs");
    this.pipeline = pipeline;
  }

  public void running(RunLogEntry run) throws SQLException {
    write(run, RUNNING, Bounds.NONE, RunCounts.NONE, List.of(), null);
  }

  public void succeeded(RunLogEntry run, Bounds bounds, RunCounts counts, List<String> warnings)
      throws SQLException {
    write(run, "succeeded", bounds, counts, warnings, null);
  }

  public void failed(RunLogEntry run, Bounds bounds, RunCounts counts, String why)
      throws SQLException {
    write(run, "failed", bounds, counts, List.of(), why);
  }

  /** Marks runs that were killed as abandoned. The caller must hold these tables' locks. */
  public void abandon(Collection<TableName> targets) throws SQLException {
    String sql =
        "update %s set status = 'abandoned' where status = 'running' and target_table = any (?::text[])";
    Object names = targets.stream().map(TableName::toString).toArray(String[]::new);
    session.execute(sql.formatted(table), names);
  }

  /** By target table, when the pipeline's last successful run began. */
  public Map<String, Instant> lastSuccesses() throws SQLException {
    String sql =
        "select target_table, pg_catalog.max(started_at) from %s where pipeline = ? and status = 'succeeded' and parent_run_id is null and kind <> 'replay' group by 1";
    return session.queryMap(
        sql.formatted(table), row -> row.getString(1), row -> instant(row, 2), pipeline);
  }

  /** Invalidates every window published into this table, so that it is read again. */
  public void invalidateWindows(TableName target) throws SQLException {
    String sql =
        "update %s set idempotency_key = 'void: ' || idempotency_key where target_table = ? and window_label is not null and idempotency_key not like 'void: %%'";
    session.execute(sql.formatted(table), target.toString());
  }

  /** Those of the windows that an earlier run with the same idempotency key has finished. */
  public Set<TimeWindow> finished(RunLogEntry parent, List<TimeWindow> windows)
      throws SQLException {
    record Done(String key, Instant start, Instant end) {}
    Map<Done, TimeWindow> wanted = new HashMap<>();
    for (TimeWindow it : windows) {
      wanted.put(new Done(parent.childKey(it), it.start().toInstant(), it.end().toInstant()), it);
    }
    Object keys = windows.stream().map(parent::childKey).toArray(String[]::new);
    List<Done> found =
        session.query(
            FINISHED.formatted(table),
            row -> new Done(row.getString(1), instant(row, 2), instant(row, 3)),
            keys);
    return found.stream().map(wanted::get).filter(Objects::nonNull).collect(Collectors.toSet());
  }

  private static Instant instant(ResultSet row, int column) throws SQLException {
    return row.getObject(column, OffsetDateTime.class).toInstant();
  }

  private void write(
      RunLogEntry run,
      String status,
      Bounds bounds,
      RunCounts counts,
      List<String> warnings,
      @Nullable String error)
      throws SQLException {
    TimeWindow window = run.window();
    Object[] values = {
      run.id(),
      run.parent(),
      pipeline,
      run.table().toString(),
      run.kind().name().toLowerCase(Locale.ROOT),
      run.key(),
      status,
      window == null ? null : window.label(),
      window == null ? null : window.start().toOffsetDateTime(),
      window == null ? null : window.end().toOffsetDateTime(),
      bounds.lower().map(Watermark::texts).orElse(null),
      bounds.upper().map(Watermark::texts).orElse(null),
      counts.read(),
      counts.deduplicated(),
      counts.quarantined(),
      counts.inserted(),
      counts.updated(),
      counts.deleted(),
      warnings.toArray(String[]::new),
      error,
      run.startedAt().atOffset(ZoneOffset.UTC),
      !status.equals(RUNNING)
    };
    session.execute(WRITE.formatted(table), values);
  }
}
