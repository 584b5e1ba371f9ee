package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.ServerPosition;
import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.config.TableMapping;
import espelho.config.WindowSettings;
import espelho.connector.postgres.PipelineClaims;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.control.CommitRecordStatus;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.ValueKind;
import espelho.query.plan.QueryTable;
import espelho.query.plan.QueryTablePlanner;
import espelho.query.source.QuerySource;
import espelho.query.store.ControlTables;
import espelho.query.store.QualityRuleCheck;
import espelho.query.store.RunLog;
import espelho.query.store.WatermarkStore;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The start-up checks of a query source, which prepare its {@link QueryPass}. They write nothing,
 * and report every problem that they can find.
 */
public final class QueryStartup {

  private final PipelineSettings pipeline;
  private final PassRequest request;
  private final ZonedDateTime now;
  private final Function<ServerPosition, ClaimStore> claimFiles;
  private final Findings findings;

  /** {@code claimFiles} gives the claims that {@code state_dir} has for a server. */
  public QueryStartup(
      PipelineSettings pipeline,
      Function<ServerPosition, ClaimStore> claimFiles,
      PassRequest request,
      Instant now,
      Findings findings) {
    this.claimFiles = claimFiles;
    this.pipeline = pipeline;
    this.request = request;
    this.now = now.truncatedTo(ChronoUnit.MICROS).atZone(pipeline.sourceTimeZone());
    this.findings = findings;
  }

  /**
   * Empty if any problem was found. Otherwise the caller closes the pass, which releases its locks.
   */
  public Optional<QueryPass> check() {
    PostgresTargetCheck.Result target =
        PostgresTargetCheck.run(pipeline.postgres(), pipeline.tables(), findings);
    if (pipeline.postgres().maxConnections() < 2) {
      findings.problem(
          "A query source needs two connections to the target: one holds the locks, and one copies.",
          "Raise target.max_connections.");
    }
    if (request.goal() == PassRequest.Goal.CHECK) {
      target.lockHolder().ifPresent(holder -> ClaimRules.refuseSecondWriter(holder, findings));
    }
    QuerySource source = null;
    PostgresSession session = null;
    Optional<QueryPass> pass = Optional.empty();
    try {
      source = QuerySource.of((QuerySourceSettings) pipeline.source());
      Map<TableName, SourceTable> sourceTables = describe(source);
      if (!target.bindings().isEmpty()) {
        String name = "espelho %.18s %.8s".formatted(pipeline.name(), UUID.randomUUID());
        session = new SessionFactory(pipeline.postgres()).open(name);
        if (request.writes() && !findings.hasProblems()) {
          new AdvisoryLocks(target.bindings().stream().map(TableBinding::target).toList())
              .acquire(session, name);
        }
        pass = prepare(name, session, source, target, sourceTables);
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "being checked"));
    } catch (EspelhoException e) {
      findings.problem(e);
    } finally {
      if (pass.isEmpty()) {
        Optional.ofNullable(source).ifPresent(QuerySource::close);
        Optional.ofNullable(session).ifPresent(PostgresSession::close);
      }
    }
    return pass;
  }

  private Map<TableName, SourceTable> describe(QuerySource source) {
    try {
      return source.describe(
          pipeline.tables().stream().map(TableMapping::source).toList(), findings);
    } catch (SQLException e) {
      findings.problem(source.explain(e, "checking the source"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return Map.of();
  }

  private Optional<QueryPass> prepare(
      String name,
      PostgresSession session,
      QuerySource source,
      PostgresTargetCheck.Result target,
      Map<TableName, SourceTable> sourceTables)
      throws SQLException {
    List<TableBinding> bindings = target.bindings();
    ControlTables controlTables = new ControlTables(pipeline.postgres().controlSchema());
    boolean hasControlTables = controlTables.check(session, findings);
    List<QueryTable> plans = plan(session, source, bindings, sourceTables);
    ZonedDateTime inPeriod = inPeriod();
    ServerPosition server = target.server();
    if (server == null) {
      return Optional.empty();
    }
    CommitRecordStatus record = CommitRecordStatus.of(session, pipeline.postgres());
    record.checkRequired(findings);

    QueryOwnership ownership =
        new QueryOwnership(
            pipeline,
            request,
            session,
            new PipelineClaims(
                pipeline,
                "",
                bindings.stream().map(TableBinding::target).toList(),
                session,
                claimFiles.apply(server)));
    ownership.load(plans, hasControlTables, findings);
    ownership.check(findings);
    RunLog log = new RunLog(session, controlTables, pipeline.name());
    List<TablePass> tablePasses = new ArrayList<>();
    for (QueryTable table : plans) {
      try {
        tablePasses.add(tablePass(log, table, ownership.of(table), hasControlTables, inPeriod));
      } catch (EspelhoException e) {
        findings.problem(e);
      }
    }
    warnOfUnseenChanges(plans);
    return findings.hasProblems()
        ? Optional.empty()
        : Optional.of(
            new QueryPass(
                new PassContext(name, pipeline, session, source, controlTables, log, ownership),
                bindings,
                tablePasses,
                record.summary()));
  }

  /** Plans each table, leaving out those whose watermark or window has a problem. */
  private List<QueryTable> plan(
      PostgresSession session,
      QuerySource source,
      List<TableBinding> bindings,
      Map<TableName, SourceTable> sourceTables)
      throws SQLException {
    Map<TableName, CatalogTable> targets =
        PostgresCatalog.read(
            session,
            catalog -> catalog.describe(bindings.stream().map(TableBinding::target).toList()));
    Map<TableName, TableMapping> mappings = new HashMap<>();
    pipeline.tables().forEach(mapping -> mappings.put(mapping.source(), mapping));
    List<QueryTable> plans = new ArrayList<>();
    for (TableBinding binding : bindings) {
      CatalogTable target = targets.get(binding.target());
      SourceTable sourceTable = sourceTables.get(binding.source());
      if (target == null || !target.targetColumns().equals(binding.columns())) {
        findings.problem(
            "The table " + binding.target() + " changed while it was being checked.", "Run again.");
      } else if (sourceTable != null) {
        QueryTable table =
            new QueryTablePlanner(
                    requireNonNull(mappings.get(binding.source())),
                    binding,
                    target,
                    sourceTable,
                    findings)
                .plan(source);
        new QualityRuleCheck(session, table, findings).run();
        checkReadable(source, table);
        if (table.watermark().size() == table.settings().watermark().size()
            && (table.windowColumn() == null) == (table.settings().window() == null)) {
          plans.add(table);
        }
      }
    }
    return plans;
  }

  private void checkReadable(QuerySource source, QueryTable table) {
    List<SourceColumn> fields =
        Stream.of(
                table.layout().fields().stream(),
                table.watermark().stream(),
                Stream.ofNullable(table.windowColumn()))
            .flatMap(some -> some)
            .distinct()
            .toList();
    try {
      if (!fields.isEmpty()) {
        source
            .probeError(table.source(), fields, table.filter())
            .ifPresent(
                why ->
                    findings.problem(
                        "The source will not read " + table.source().name() + ": " + why + ".",
                        "Grant its user SELECT on the table"
                            + (table.settings().filter() == null
                                ? "."
                                : ", or correct filter, which is in the source's own SQL.")));
      }
    } catch (SQLException e) {
      findings.problem(source.explain(e, "checking " + table.source().name()));
    }
  }

  private TablePass tablePass(
      RunLog log,
      QueryTable table,
      LoadRecordCheck loadCheck,
      boolean hasControlTables,
      ZonedDateTime inPeriod)
      throws SQLException {
    WatermarkStore watermarks = loadCheck.watermarks();
    if (table.windowColumn() == null || request.goal() == PassRequest.Goal.REPLAY_QUARANTINE) {
      return new SingleRunPass(table, watermarks, now, inPeriod);
    }
    WindowedPass runs = new WindowedPass(table, watermarks, now);
    if (hasControlTables && !request.force() && !loadCheck.isInvalidated()) {
      runs.skipFinished(log);
    }
    return runs;
  }

  private ZonedDateTime inPeriod() {
    String written = request.period();
    if (written == null) {
      return now;
    }
    Optional<ZonedDateTime> time = WindowSettings.parseTime(written, now.getZone());
    if (time.isEmpty()) {
      findings.problem(
          "--period is not a date or a time.", "Give one such as 2026-01-31 or 2026-01-31T06:00.");
    } else if (pipeline.tables().stream()
        .map(TableMapping::extraction)
        .noneMatch(table -> table != null && table.period() != null && table.window() == null)) {
      findings.problem(
          "--period is for period_snapshot tables without a window, and the file has none.",
          "Leave it out.");
    }
    return time.orElse(now).withZoneSameInstant(now.getZone());
  }

  private void warnOfUnseenChanges(List<QueryTable> plans) {
    List<QueryTable> upserted =
        plans.stream()
            .filter(table -> table.settings().mode() == ExtractionSettings.Mode.UPSERT)
            .toList();
    List<QueryTable> watermarked =
        plans.stream().filter(table -> !table.watermark().isEmpty()).toList();
    warn(
        watermarked,
        "No watermark sees deletes: rows that are deleted at the source stay in %s.",
        "Where that matters, use CDC, or mode full_refresh or snapshot_reconcile_soft_delete.");
    warn(
        withWatermarkKind(watermarked, ValueKind.INTEGER, ValueKind.DECIMAL, ValueKind.TEXT),
        "An increasing id sees no updates: unless the value rises with each change, changed rows stay as they were in %s.",
        "Where rows change, use a rowversion or the time of the last change as the watermark.");
    warn(
        withWatermarkKind(watermarked, ValueKind.TEXT),
        "A new row whose text or uuid sorts below the mark, as a random one may, never reaches %s.",
        "Unless each new value sorts last at the source, choose another watermark.");
    warn(
        upserted.stream()
            .filter(table -> table.watermark().isEmpty() && table.windowColumn() == null)
            .toList(),
        "Every run reads all rows for %s, and mode upsert never deletes.",
        "Add watermark_columns to read less, or use mode full_refresh to follow deletes.");
  }

  private static List<QueryTable> withWatermarkKind(
      List<QueryTable> watermarked, ValueKind... kinds) {
    return watermarked.stream()
        .filter(table -> List.of(kinds).contains(table.watermark().get(0).kind()))
        .toList();
  }

  private void warn(List<QueryTable> tables, String what, String remedy) {
    if (!tables.isEmpty()) {
      String names = Findings.abbreviate(tables.stream().map(QueryTable::name).toList());
      findings.warning(what.formatted(names), remedy);
    }
  }
}
