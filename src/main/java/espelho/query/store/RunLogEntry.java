package espelho.query.store;

import espelho.model.TableName;
import espelho.query.plan.TimeWindow;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code ctrl_ingestion_runs}, as known when the run begins.
 *
 * @param key the idempotency key, equal for runs that do the same work
 */
public record RunLogEntry(
    UUID id,
    @Nullable UUID parent,
    TableName table,
    Kind kind,
    String key,
    @Nullable TimeWindow window,
    Instant startedAt) {

  /** Stored in lower case. */
  public enum Kind {
    FULL,
    INCREMENTAL,
    BACKFILL,
    CATCHUP,
    REPLAY
  }

  /** A run without a parent. {@code work} distinguishes it from other runs on the table. */
  public static RunLogEntry of(TableName table, Kind kind, List<?> work, Instant now) {
    byte[] text = List.of(table, kind, work).toString().getBytes(StandardCharsets.UTF_8);
    String key = UUID.nameUUIDFromBytes(text).toString();
    return new RunLogEntry(UUID.randomUUID(), null, table, kind, key, null, now);
  }

  public RunLogEntry child(TimeWindow window, Instant now) {
    return new RunLogEntry(UUID.randomUUID(), id, table, kind, childKey(window), window, now);
  }

  String childKey(TimeWindow window) {
    return key + "/" + window.label();
  }
}
