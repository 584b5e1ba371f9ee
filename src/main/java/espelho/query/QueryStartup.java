package espelho.query;

import static java.util.Objects.requireNonNull;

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
import espelho.connector.postgres.session.SqlNames;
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
 * The start-up checks of a query source. They change nothing, and find every problem that they can.
 */
public final class QueryStartup {
  private static final int MOST_NAMED = 5;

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
   * Empty if any problem was found. Otherwise the caller closes the pass, which frees its locks.
   */
  public Optional<QueryPass> check() {
    PostgresTargetCheck.Result target =
        PostgresTargetCheck.run(pipeline.target(), pipeline.tables(), findings);
    if (pipeline.target().maxConnections() < 2) {
      findings.problem(
          "A query source needs two connections to the target: one holds the locks, and one copies.",
          "Raise target.max_connections.");
    }
    if (request.goal() == PassRequest.Goal.CHECK) {
      target
          .lockHolder()
          .ifPresent(
              holder ->
                  findings.problem(
                      "Another copy is already running and writing to these tables ("
                          + holder
                          + ").",
                      "Stop it first: only one copy may write."));
    }
    QuerySource origin = null;
    PostgresSession session = null;
    Optional<QueryPass> pass = Optional.empty();
    try {
      origin = QuerySource.of((QuerySourceSettings) pipeline.source());
      Map<TableName, SourceTable> sources = describe(origin);
      if (!target.bindings().isEmpty()) {
        String name = "espelho %.18s %.8s".formatted(pipeline.name(), UUID.randomUUID());
        session = new SessionFactory(pipeline.target()).open(name);
        if (request.writes() && !findings.hasProblems()) {
          new AdvisoryLocks(target.bindings().stream().map(TableBinding::target).toList())
              .acquire(session, name);
        }
        pass = prepare(name, session, origin, target, sources);
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "being checked"));
    } catch (EspelhoException e) {
      findings.problem(e);
    } finally {
      if (pass.isEmpty()) {
        Optional.ofNullable(origin).ifPresent(QuerySource::close);
        Optional.ofNullable(session).ifPresent(PostgresSession::close);
      }
    }
    return pass;
  }

  private Map<TableName, SourceTable> describe(QuerySource origin) {
    try {
      return origin.describe(
          pipeline.tables().stream().map(TableMapping::source).toList(), findings);
    } catch (SQLException e) {
      findings.problem(origin.explain(e, "checking the source"));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return Map.of();
  }

  private Optional<QueryPass> prepare(
      String name,
      PostgresSession session,
      QuerySource origin,
      PostgresTargetCheck.Result target,
      Map<TableName, SourceTable> sources)
      throws SQLException {
    List<TableBinding> bindings = target.bindings();
    ControlTables schema = new ControlTables(pipeline.target().controlSchema());
    boolean hasState = schema.check(session, findings);
    List<QueryTable> plans = plan(session, origin, bindings, sources);
    ZonedDateTime inPeriod = inPeriod();
    ServerPosition server = target.server();
    if (server == null) {
      return Optional.empty();
    }
    CommitRecordStatus record = CommitRecordStatus.of(session, pipeline.target());
    record.checkRequired(findings);
    String recordNote = record.summary();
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
    ownership.load(plans, hasState, findings);
    ownership.check(findings);
    List<TablePass> courses = new ArrayList<>();
    for (QueryTable table : plans) {
      try {
        courses.add(course(session, table, ownership.of(table), hasState, inPeriod));
      } catch (EspelhoException e) {
        findings.problem(e);
      }
    }
    warnOfBlindSpots(plans);
    return findings.hasProblems()
        ? Optional.empty()
        : Optional.of(
            new QueryPass(
                name, pipeline, session, origin, bindings, courses, ownership, recordNote));
  }

  /** Leaves out a table whose watermark or window has a problem. */
  private List<QueryTable> plan(
      PostgresSession session,
      QuerySource origin,
      List<TableBinding> bindings,
      Map<TableName, SourceTable> sources)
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
      SourceTable source = sources.get(binding.source());
      if (target == null || !target.targetColumns().equals(binding.columns())) {
        findings.problem(
            "The table " + binding.target() + " changed while it was being checked.", "Run again.");
      } else if (source != null) {
        QueryTable table =
            new QueryTablePlanner(
                    requireNonNull(mappings.get(binding.source())),
                    binding,
                    target,
                    source,
                    findings)
                .plan(origin);
        new QualityRuleCheck(session, table, findings).run();
        probe(origin, table);
        if (table.watermark().size() == table.settings().watermark().size()
            && (table.windowField() == null) == (table.settings().windowing() == null)) {
          plans.add(table);
        }
      }
    }
    return plans;
  }

  private void probe(QuerySource origin, QueryTable table) {
    List<SourceColumn> fields =
        Stream.of(
                table.layout().fields().stream(),
                table.watermark().stream(),
                Stream.ofNullable(table.windowField()))
            .flatMap(some -> some)
            .distinct()
            .toList();
    try {
      if (!fields.isEmpty()) {
        origin
            .objection(table.source(), fields, table.filter())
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
      findings.problem(origin.explain(e, "checking " + table.source().name()));
    }
  }

  private TablePass course(
      PostgresSession session,
      QueryTable table,
      LoadRecordCheck history,
      boolean hasState,
      ZonedDateTime inPeriod)
      throws SQLException {
    WatermarkStore state = history.state();
    if (table.windowField() == null || request.goal() == PassRequest.Goal.REPLAY_QUARANTINE) {
      return new SingleRunPass(table, state, now, inPeriod);
    }
    WindowedPass runs = new WindowedPass(table, state, now);
    if (hasState && !request.force() && !history.isVoid()) {
      runs.skipFinished(
          new RunLog(
              session, new ControlTables(pipeline.target().controlSchema()), pipeline.name()));
    }
    return runs;
  }

  private ZonedDateTime inPeriod() {
    String written = request.period();
    if (written == null) {
      return now;
    }
    Optional<ZonedDateTime> moment = WindowSettings.parseTime(written, now.getZone());
    if (moment.isEmpty()) {
      findings.problem(
          "--period is not a date or a time.", "Give one such as 2026-01-31 or 2026-01-31T06:00.");
    } else if (pipeline.tables().stream()
        .map(TableMapping::extraction)
        .noneMatch(table -> table != null && table.period() != null && table.windowing() == null)) {
      findings.problem(
          "--period is for period_snapshot tables without a window, and the file has none.",
          "Leave it out.");
    }
    return moment.orElse(now).withZoneSameInstant(now.getZone());
  }

  private void warnOfBlindSpots(List<QueryTable> plans) {
    List<QueryTable> upserted =
        plans.stream()
            .filter(table -> table.settings().mode() == ExtractionSettings.Mode.UPSERT)
            .toList();
    List<QueryTable> marked = plans.stream().filter(table -> !table.watermark().isEmpty()).toList();
    warn(
        marked,
        "No watermark sees deletes: rows that are deleted at the source stay in %s.",
        "Where that matters, use CDC, or mode full_refresh or snapshot_reconcile_soft_delete.");
    warn(
        markedBy(marked, ValueKind.INTEGER, ValueKind.DECIMAL, ValueKind.TEXT),
        "An increasing id sees no updates: unless the value rises with each change, changed rows stay as they were in %s.",
        "Where rows change, use a rowversion or the time of the last change as the watermark.");
    warn(
        markedBy(marked, ValueKind.TEXT),
        "A new row whose text or uuid sorts below the mark, as a random one may, never reaches %s.",
        "Unless each new value sorts last at the source, choose another watermark.");
    warn(
        upserted.stream()
            .filter(table -> table.watermark().isEmpty() && table.windowField() == null)
            .toList(),
        "Every run reads all rows for %s, and mode upsert never deletes.",
        "Add watermark_columns to read less, or use mode full_refresh to follow deletes.");
  }

  private static List<QueryTable> markedBy(List<QueryTable> marked, ValueKind... kinds) {
    return marked.stream()
        .filter(table -> List.of(kinds).contains(table.watermark().get(0).kind()))
        .toList();
  }

  private void warn(List<QueryTable> tables, String what, String remedy) {
    if (!tables.isEmpty()) {
      String names =
          SqlNames.join(
              tables.subList(0, Math.min(tables.size(), MOST_NAMED)),
              ", ",
              table -> table.name().toString());
      findings.warning(
          what.formatted(
              tables.size() > MOST_NAMED
                  ? names + " and " + (tables.size() - MOST_NAMED) + " more"
                  : names),
          remedy);
    }
  }
}
