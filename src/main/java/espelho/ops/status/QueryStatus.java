package espelho.ops.status;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.TableClaim;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.control.CommitRecordAvailability;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.session.SessionFactory.SessionWork;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import espelho.ops.status.PipelineStatus.Row;
import espelho.ops.status.PipelineStatus.State;
import espelho.query.store.ControlTables;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadRecordTable;
import espelho.query.store.QuarantineReader;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads a query source's status from its control tables. It is running only during a pass. */
public final class QueryStatus {
  private static final String RUNS =
      """
      select target_table,
        (pg_catalog.array_agg(status order by started_at desc))[1],
        (pg_catalog.array_agg(error order by started_at desc) filter (where status <> 'running'))[1],
        pg_catalog.max(started_at) filter (where status = 'succeeded'),
        pg_catalog.max(finished_at) filter (where status = 'succeeded'),
        pg_catalog.sum(rows_inserted) ,
        pg_catalog.sum(rows_updated) ,
        pg_catalog.sum(rows_deleted)
      from %s where pipeline = ? and parent_run_id is null
      group by target_table
      """;

  /** A query reads the table itself, so no column is uncaptured. */
  private static final Optional<List<String>> NO_COLUMNS = Optional.of(List.of());

  private record Runs(
      String status,
      Optional<String> error,
      Optional<Instant> read,
      Optional<Instant> published,
      WriteCounts rows) {}

  private QueryStatus() {}

  /** Changes nothing, and reports what it can if the target does not answer. */
  public static PipelineStatus of(PipelineSettings pipeline, Instant now) {
    PostgresStatus postgres = new PostgresStatus(pipeline);
    State state = postgres.state();
    List<String> notes = new ArrayList<>(postgres.notes());
    Map<TableName, TableName> targets = new LinkedHashMap<>();
    pipeline.tables().forEach(table -> targets.put(table.source(), postgres.tableOf(table)));
    Map<String, Runs> byTarget = new HashMap<>();
    QuarantineReader quarantine =
        new QuarantineReader(new ControlTables(pipeline.postgres().controlSchema()));
    Optional<Map<String, Long>> quarantined =
        state == State.UNKNOWN
            ? Optional.empty()
            : read(
                pipeline,
                "counting quarantined rows",
                it -> quarantined(quarantine, targets.values(), it));
    if (state != State.UNKNOWN) {
      byTarget.putAll(read(pipeline, "reading the record of runs", it -> runs(pipeline, it)));
      notes.addAll(
          read(
              pipeline,
              "reading the record of loads",
              it -> ownership(pipeline, targets.values(), it)));
    }
    List<Row> rows = new ArrayList<>();
    targets.forEach(
        (source, target) -> {
          Optional<Long> held =
              quarantined.map(counts -> counts.getOrDefault(target.toString(), 0L));
          if (held.orElse(0L) > 0) {
            notes.add(
                "INCOMPLETE. Rows of %s are in quarantine: %d. %s"
                    .formatted(target, held.orElseThrow(), quarantine.remedy()));
          }
          Runs runs = byTarget.get(target.toString());
          if (runs == null) {
            String phase = state == State.UNKNOWN ? "unknown" : "waiting";
            rows.add(
                new Row(
                    source,
                    target,
                    phase,
                    WriteCounts.NOTHING,
                    Optional.empty(),
                    NO_COLUMNS,
                    held));
          } else {
            // A run that was killed is still recorded as running.
            boolean abandoned = runs.status.equals("running") && state != State.RUNNING;
            Optional<Duration> lag = runs.read.map(time -> Duration.between(time, now).abs());
            rows.add(
                new Row(
                    source,
                    target,
                    abandoned ? "abandoned" : runs.status,
                    runs.rows,
                    lag,
                    NO_COLUMNS,
                    held));
            runs.error.ifPresent(why -> notes.add("The last run of " + target + " failed. " + why));
          }
        });
    State shown = byTarget.isEmpty() && state == State.STOPPED ? State.NOT_STARTED : state;
    Optional<Instant> lastCommit =
        byTarget.values().stream().flatMap(runs -> runs.published.stream()).max(Instant::compareTo);
    return new PipelineStatus(
        shown, lastCommit, Optional.empty(), rows, 0, notes, postgres.isUnreachable());
  }

  private static <T> T read(PipelineSettings pipeline, String doing, SessionWork<T> work) {
    return SessionFactory.withSession(pipeline.postgres(), "espelho tools", doing, work);
  }

  private static Map<String, Runs> runs(PipelineSettings pipeline, PostgresSession session)
      throws SQLException {
    ControlTables schema = new ControlTables(pipeline.postgres().controlSchema());
    if (!schema.check(session, new CheckFindings())) {
      return Map.of();
    }
    String sql = RUNS.formatted(schema.table("ctrl_ingestion_runs"));
    return session
        .query(sql, row -> Map.entry(row.getString(1), runsOf(row)), pipeline.name())
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Empty if the control tables cannot be read. Before the first run there are none to read. */
  private static Optional<Map<String, Long>> quarantined(
      QuarantineReader quarantine, Collection<TableName> targets, PostgresSession session)
      throws SQLException {
    CheckFindings findings = new CheckFindings();
    if (quarantine.schema().check(session, findings)) {
      return Optional.of(quarantine.counts(session, targets));
    }
    return findings.hasProblems() ? Optional.empty() : Optional.of(Map.of());
  }

  private static Runs runsOf(ResultSet row) throws SQLException {
    WriteCounts rows = new WriteCounts(row.getLong(6), 0, row.getLong(7), row.getLong(8));
    Optional<String> error = Optional.ofNullable(row.getString(3));
    return new Runs(row.getString(2), error, time(row, 4), time(row, 5), rows);
  }

  private static List<String> ownership(
      PipelineSettings pipeline, Collection<TableName> targets, PostgresSession session)
      throws SQLException {
    ControlTables schema = new ControlTables(pipeline.postgres().controlSchema());
    CheckFindings findings = new CheckFindings();
    String recordNote = CommitRecordAvailability.of(session, pipeline.postgres()).summary();
    List<TableClaim> claims =
        new ClaimTable(session, schema.name())
            .read().stream().filter(claim -> targets.contains(claim.target())).toList();
    ClaimRules.checkSeal(claims, findings);
    Map<String, List<LoadRecord>> loads =
        schema.check(session, new CheckFindings())
            ? new LoadRecordTable(session, schema).read(targets)
            : Map.of();
    Set<TableName> loaded = new HashSet<>();
    Map<TableName, TableStorageIdentity> stored =
        new TreeMap<>(TableStorageIdentity.of(session, targets));
    stored.forEach(
        (target, storage) -> {
          for (LoadRecord record : loads.getOrDefault(target.toString(), List.of())) {
            if (record.pipeline().equals(pipeline.name())) {
              loaded.add(target);
              // A sealed table is the application's to change.
              if (claims.stream()
                  .noneMatch(claim -> claim.sealed() && claim.target().equals(target))) {
                record.warn(storage, findings);
              }
              if (record.isReplacedBy(storage)) {
                findings.warning(
                    target + " is not the table that was loaded.", "The next run reads it again.");
              }
            }
          }
        });
    ClaimRules.checkOwners(
        claims.stream().filter(claim -> loaded.contains(claim.target())).toList(),
        claim -> claim.pipeline().equals(pipeline.name()),
        loaded,
        findings);
    return Stream.of(findings.problems(), findings.warnings(), List.of(recordNote))
        .flatMap(List::stream)
        .map(Object::toString)
        .toList();
  }

  private static Optional<Instant> time(ResultSet row, int column) throws SQLException {
    return Optional.ofNullable(row.getObject(column, OffsetDateTime.class))
        .map(OffsetDateTime::toInstant);
  }
}
