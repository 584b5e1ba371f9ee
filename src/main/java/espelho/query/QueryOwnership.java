package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.TableClaim;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.PipelineClaims;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.query.plan.QueryTable;
import espelho.query.store.ControlTables;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadRecordTable;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunTargetScope;
import espelho.query.store.WatermarkStore;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Checks claims, seals and load records to decide whether a pass may write to its tables, and
 * updates them when it does.
 */
final class QueryOwnership {
  private final PipelineSettings pipeline;
  private final QueryPassOptions request;
  private final PostgresSession session;
  private final PipelineClaims claims;
  private final LoadRecordTable records;
  private final Map<TableName, LoadRecordCheck> tables = new LinkedHashMap<>();
  private boolean refusedBySeal;

  QueryOwnership(
      PipelineSettings pipeline,
      QueryPassOptions request,
      PostgresSession session,
      PipelineClaims claims) {
    this.pipeline = pipeline;
    this.request = request;
    this.session = session;
    this.claims = claims;
    records = new LoadRecordTable(session, new ControlTables(pipeline.postgres().controlSchema()));
  }

  /** Reads each table's watermark and load records, if the control tables exist. */
  void load(List<QueryTable> plans, boolean hasControlTables, CheckFindings findings)
      throws SQLException {
    List<TableName> names = plans.stream().map(QueryTable::name).toList();
    Map<TableName, TableStorageIdentity> storage = TableStorageIdentity.of(session, names);
    Map<String, List<LoadRecord>> loads = hasControlTables ? records.read(names) : Map.of();
    for (QueryTable table : plans) {
      WatermarkStore watermarks = new WatermarkStore(pipeline, table);
      try {
        if (hasControlTables) {
          watermarks.load(session);
        }
      } catch (EspelhoException e) {
        findings.problem(e);
      }
      TableStorageIdentity found = storage.get(table.name());
      TableStorageIdentity now =
          new TableStorageIdentity(table.target().oid(), found == null ? List.of() : found.files());
      List<LoadRecord> loaded = loads.getOrDefault(table.name().toString(), List.of());
      tables.put(
          table.name(), new LoadRecordCheck(pipeline, session, table, watermarks, now, loaded));
    }
  }

  boolean isRefusedBySeal() {
    return refusedBySeal;
  }

  LoadRecordCheck of(TableName table) {
    return requireNonNull(tables.get(table));
  }

  /** Reports seals and other owners, and writes nothing. A writing pass holds the locks by now. */
  void check(CheckFindings findings) {
    List<TableClaim> found = new ArrayList<>(claims.read());
    Set<TableName> recorded = targets(found.stream().filter(claim -> claim.relation() != 0));
    for (LoadRecordCheck table : tables.values()) {
      table.lastLoader().filter(claim -> !recorded.contains(claim.target())).ifPresent(found::add);
    }
    // Only a run under a suffix that was never used may replace this pipeline's sealed rows.
    boolean replay = request.goal() == QueryPassOptions.Goal.REPLAY_QUARANTINE;
    CheckFindings seals = new CheckFindings();
    if (replay
        || tables.values().stream().anyMatch(it -> it.usedSuffixes().contains(pipeline.suffix()))) {
      ClaimRules.checkSeal(found, seals);
    } else {
      ClaimRules.checkSealForRun(found, pipeline.name(), pipeline.suffix(), seals);
    }
    refusedBySeal = seals.hasProblems();
    findings.addAll(seals);
    Set<TableName> sealed = targets(found.stream().filter(TableClaim::sealed));
    List<TableClaim> unsealed =
        found.stream()
            .filter(claim -> !sealed.contains(claim.target()) && !isOwnStream(claim))
            .toList();
    Set<TableName> resumed = new HashSet<>(tables.keySet());
    resumed.removeIf(name -> request.trustTarget() || !(replay || of(name).isResumed()));
    ClaimRules.checkOwners(unsealed, claims::isOurs, resumed, findings);
    Set<TableName> streamed = targets(found.stream().filter(claim -> !claim.lineage().isEmpty()));
    tables.forEach(
        (name, table) -> table.check(streamed.contains(name), request.trustTarget(), findings));
  }

  /**
   * Called before anything is published. The claims are written last, since they overwrite the
   * evidence of another loader.
   */
  void begin(List<TablePass> tablePasses, QueryRunLog log) throws SQLException {
    session.inTransaction(
        () -> {
          for (TablePass tablePass : tablePasses) {
            of(tablePass.table.name()).begin(session, records, log, !tablePass.hasNext());
          }
        });
    claims.claim(
        tables.entrySet().stream()
            .collect(Collectors.toMap(Map.Entry::getKey, table -> table.getValue().relation())));
  }

  /** Updates the table's load record, in the transaction that publishes a run's rows. */
  void published(QueryTable table, RunTargetScope scope) throws SQLException {
    of(table.name()).published(records, scope);
  }

  /** Whether the table was streamed by this pipeline, before its entry was given read: query. */
  private boolean isOwnStream(TableClaim claim) {
    return pipeline.source().queried().orElseThrow().isBesideStream()
        && claim.pipeline().equals(pipeline.name())
        && !claim.lineage().isEmpty();
  }

  private static Set<TableName> targets(Stream<TableClaim> claims) {
    return claims.map(TableClaim::target).collect(Collectors.toSet());
  }
}
