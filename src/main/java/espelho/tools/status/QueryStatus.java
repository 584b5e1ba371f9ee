package espelho.tools.status;

import espelho.commit.ClaimRules;
import espelho.commit.TableClaim;
import espelho.commit.Target;
import espelho.config.Pipeline;
import espelho.extract.store.ControlTables;
import espelho.extract.store.LoadRecord;
import espelho.extract.store.LoadRecords;
import espelho.extract.store.TableStorage;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.postgres.Connector;
import espelho.postgres.Errors;
import espelho.postgres.PostgresClaims;
import espelho.postgres.RecordStatus;
import espelho.postgres.Session;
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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A query source's status, from its control tables. It runs only while a pass does. */
final class QueryStatus {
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
      Target.Written rows) {}

  private QueryStatus() {}

  static Status of(
      Pipeline pipeline,
      Map<TableName, TableName> targets,
      Status.State locks,
      List<String> notes,
      Instant now) {
    Map<String, Runs> byTarget = locks == Status.State.UNKNOWN ? Map.of() : runs(pipeline);
    if (locks != Status.State.UNKNOWN) {
      notes.addAll(ownership(pipeline, targets.values()));
    }
    List<Status.Row> rows = new ArrayList<>();
    targets.forEach(
        (source, target) -> {
          Runs runs = byTarget.get(target.toString());
          if (runs == null) {
            rows.add(
                new Status.Row(
                    source,
                    target,
                    locks == Status.State.UNKNOWN ? "unknown" : "waiting",
                    Target.Written.NOTHING,
                    Optional.empty()));
          } else {
            // A killed run cannot say so itself.
            String phase =
                runs.status.equals("running") && locks != Status.State.RUNNING
                    ? "abandoned"
                    : runs.status;
            rows.add(
                new Status.Row(
                    source,
                    target,
                    phase,
                    runs.rows,
                    runs.read.map(time -> Duration.between(time, now).abs())));
            runs.error.ifPresent(
                error -> notes.add("The last run of " + target + " failed. " + error));
          }
        });
    return new Status(
        byTarget.isEmpty() && locks == Status.State.STOPPED ? Status.State.NOT_STARTED : locks,
        byTarget.values().stream()
            .flatMap(runs -> runs.published.stream())
            .max(Comparator.naturalOrder()),
        Optional.empty(),
        rows,
        0,
        notes);
  }

  private static Map<String, Runs> runs(Pipeline pipeline) {
    ControlTables schema = new ControlTables(pipeline.target().controlSchema());
    Map<String, Runs> byTarget = new HashMap<>();
    try (Session session = new Connector(pipeline.target()).open("espelho tools")) {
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
                            new Target.Written(row.getLong(6), 0, row.getLong(7), row.getLong(8)))),
                pipeline.name())
            .forEach(entry -> byTarget.put(entry.getKey(), entry.getValue()));
      }
      return byTarget;
    } catch (SQLException e) {
      throw Errors.explain(e, "reading the record of runs");
    }
  }

  private static List<String> ownership(Pipeline pipeline, Collection<TableName> targets) {
    ControlTables schema = new ControlTables(pipeline.target().controlSchema());
    Findings findings = new Findings();
    try (Session session = new Connector(pipeline.target()).open("espelho tools")) {
      String recordNote = RecordStatus.of(session, pipeline.target()).summary();
      List<TableClaim> claims =
          new PostgresClaims(session, schema.name())
              .read().stream().filter(claim -> targets.contains(claim.target())).toList();
      ClaimRules.checkSeal(claims, findings);
      Map<String, List<LoadRecord>> loads =
          schema.check(session, new Findings())
              ? new LoadRecords(session, schema).read(targets)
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
      throw Errors.explain(e, "reading the record of loads");
    }
  }

  private static Optional<Instant> time(ResultSet row, int column) throws SQLException {
    return Optional.ofNullable(row.getObject(column, OffsetDateTime.class))
        .map(OffsetDateTime::toInstant);
  }
}
