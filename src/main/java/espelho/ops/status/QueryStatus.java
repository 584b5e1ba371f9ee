package espelho.ops.status;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.TableClaim;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.catalog.TableStorage;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.control.CommitRecordStatus;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import espelho.query.store.ControlTables;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadRecordTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Reads a query source's status from its control tables. It counts as running only during a pass.
 */
public final class QueryStatus {
  private static final String RUNS =
      """
      select target_table,
        (pg_catalog.array_agg(status order by started_at desc))[1],
        (pg_catalog.array_agg(error order by started_at desc))[1],
        pg_catalog.max(started_at) filter (where status = 'succeeded'),
        pg_catalog.max(finished_at) filter (where status = 'succeeded'),
        pg_catalog.sum(rows_inserted) ,
        pg_catalog.sum(rows_updated) ,
        pg_catalog.sum(rows_deleted)
      from %s where pipeline = ? and parent_run_id is null
      group by target_table
      """;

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
    PipelineStatus.State state = postgres.state();
    List<String> notes = new ArrayList<>(postgres.notes());
    Map<TableName, TableName> targets = new LinkedHashMap<>();
    pipeline.tables().forEach(table -> targets.put(table.source(), postgres.tableOf(table)));
    Map<String, Runs> byTarget = state == PipelineStatus.State.UNKNOWN ? Map.of() : runs(pipeline);
    if (state != PipelineStatus.State.UNKNOWN) {
      notes.addAll(ownership(pipeline, targets.values()));
    }
    List<PipelineStatus.Row> rows = new ArrayList<>();
    targets.forEach(
        (source, target) -> {
          Runs runs = byTarget.get(target.toString());
          if (runs == null) {
            rows.add(
                new PipelineStatus.Row(
                    source,
                    target,
                    state == PipelineStatus.State.UNKNOWN ? "unknown" : "waiting",
                    WriteCounts.NOTHING,
                    Optional.empty()));
          } else {
            // A run that was killed is still recorded as running.
            String phase =
                runs.status.equals("running") && state != PipelineStatus.State.RUNNING
                    ? "abandoned"
                    : runs.status;
            rows.add(
                new PipelineStatus.Row(
                    source,
                    target,
                    phase,
                    runs.rows,
                    runs.read.map(time -> Duration.between(time, now).abs())));
            runs.error.ifPresent(
                error -> notes.add("The last run of " + target + " failed. " + error));
          }
        });
    return new PipelineStatus(
        byTarget.isEmpty() && state == PipelineStatus.State.STOPPED
            ? PipelineStatus.State.NOT_STARTED
            : state,
        byTarget.values().stream()
            .flatMap(runs -> runs.published.stream())
            .max(Comparator.naturalOrder()),
        Optional.empty(),
        rows,
        0,
        notes,
        postgres.isUnreachable());
  }

  private static Map<String, Runs> runs(PipelineSettings pipeline) {
    ControlTables schema = new ControlTables(pipeline.postgres().controlSchema());
    Map<String, Runs> byTarget = new HashMap<>();
    try (PostgresSession session = new SessionFactory(pipeline.postgres()).open("espelho tools")) {
      if (schema.check(session, new Findings())) {
        session
            .query(
                RUNS.formatted(schema.table("ctrl_ingestion_runs")),
                row ->
                    Map.entry(
                        row.getString(1),
                        new Runs(
                            row.getString(2),
                            Optional.ofNullable(row.getString(3)),
                            time(row, 4),
                            time(row, 5),
                            new WriteCounts(row.getLong(6), 0, row.getLong(7), row.getLong(8)))),
                pipeline.name())
            .forEach(entry -> byTarget.put(entry.getKey(), entry.getValue()));
      }
      return byTarget;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading the record of runs");
    }
  }

  private static List<String> ownership(PipelineSettings pipeline, Collection<TableName> targets) {
    ControlTables schema = new ControlTables(pipeline.postgres().controlSchema());
    Findings findings = new Findings();
    try (PostgresSession session = new SessionFactory(pipeline.postgres()).open("espelho tools")) {
      String recordNote = CommitRecordStatus.of(session, pipeline.postgres()).summary();
      List<TableClaim> claims =
          new ClaimTable(session, schema.name())
              .read().stream().filter(claim -> targets.contains(claim.target())).toList();
      ClaimRules.checkSeal(claims, findings);
      Map<String, List<LoadRecord>> loads =
          schema.check(session, new Findings())
              ? new LoadRecordTable(session, schema).read(targets)
              : Map.of();
      Set<TableName> loaded = new HashSet<>();
      new TreeMap<>(TableStorage.of(session, targets))
          .forEach(
              (target, storage) -> {
                for (LoadRecord record : loads.getOrDefault(target.toString(), List.of())) {
                  if (record.pipeline().equals(pipeline.name())) {
                    loaded.add(target);
                    record.warn(storage, findings);
                    if (record.isReplacedBy(storage)) {
                      findings.warning(
                          target + " is not the table that was loaded.",
                          "The next run reads it again.");
                    }
                  }
                }
              });
      ClaimRules.checkOwners(
          claims.stream().filter(claim -> loaded.contains(claim.target())).toList(),
          claim -> claim.pipeline().equals(pipeline.name()),
          loaded,
          findings);
      return Stream.concat(
              Stream.of(findings.problems(), findings.warnings())
                  .flatMap(List::stream)
                  .map(Findings.Finding::toString),
              Stream.of(recordNote))
          .toList();
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading the record of loads");
    }
  }

  private static Optional<Instant> time(ResultSet row, int column) throws SQLException {
    return Optional.ofNullable(row.getObject(column, OffsetDateTime.class))
        .map(OffsetDateTime::toInstant);
  }
}
