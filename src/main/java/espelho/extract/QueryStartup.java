package espelho.extract;

import static java.util.Objects.requireNonNull;

import espelho.commit.ClaimStore;
import espelho.commit.ServerPosition;
import espelho.config.Extraction;
import espelho.config.Pipeline;
import espelho.config.QuerySettings;
import espelho.config.TableMapping;
import espelho.config.Windowing;
import espelho.extract.origin.Origin;
import espelho.extract.origin.Relation;
import espelho.extract.origin.SourceField;
import espelho.extract.origin.ValueKind;
import espelho.extract.plan.QueryTable;
import espelho.extract.plan.TablePlanner;
import espelho.extract.store.ControlTables;
import espelho.extract.store.RuleChecks;
import espelho.extract.store.RunLog;
import espelho.extract.store.TableState;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.postgres.Catalogue;
import espelho.postgres.CatalogueTable;
import espelho.postgres.Connector;
import espelho.postgres.Errors;
import espelho.postgres.Locks;
import espelho.postgres.PipelineClaims;
import espelho.postgres.RecordStatus;
import espelho.postgres.Session;
import espelho.postgres.Sql;
import espelho.postgres.TargetCheck;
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

  private final Pipeline pipeline;
  private final PassRequest request;
  private final ZonedDateTime now;
  private final Function<ServerPosition, ClaimStore> claimFiles;
  private final Findings findings;

  /** {@code claimFiles} gives the claims that {@code state_dir} has for a server. */
  public QueryStartup(
      Pipeline pipeline,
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
  public Optional<Pass> check() {
    TargetCheck.Result target = TargetCheck.run(pipeline.target(), pipeline.tables(), findings);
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
    Origin origin = null;
    Session session = null;
    Optional<Pass> pass = Optional.empty();
    try {
      origin = Origin.of((QuerySettings) pipeline.source());
      Map<TableName, Relation> sources = describe(origin);
      if (!target.bindings().isEmpty()) {
        String name = "espelho %.18s %.8s".formatted(pipeline.name(), UUID.randomUUID());
        session = new Connector(pipeline.target()).open(name);
        if (request.writes() && !findings.hasProblems()) {
          new Locks(target.bindings().stream().map(TableBinding::target).toList())
              .acquire(session, name);
        }
        pass = prepare(name, session, origin, target, sources);
      }
    } catch (SQLException e) {
      findings.problem(Errors.explain(e, "being checked"));
    } catch (EspelhoException e) {
      findings.problem(e);
    } finally {
      if (pass.isEmpty()) {
        Optional.ofNullable(origin).ifPresent(Origin::close);
        Optional.ofNullable(session).ifPresent(Session::close);
      }
    }
    return pass;
  }

  private Map<TableName, Relation> describe(Origin origin) {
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

  private Optional<Pass> prepare(
      String name,
      Session session,
      Origin origin,
      TargetCheck.Result target,
      Map<TableName, Relation> sources)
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
    RecordStatus record = RecordStatus.of(session, pipeline.target());
    record.checkRequired(findings);
    String recordNote = record.summary();
    Ownership ownership =
        new Ownership(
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
    List<Course> courses = new ArrayList<>();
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
            new Pass(name, pipeline, session, origin, bindings, courses, ownership, recordNote));
  }

  /** Leaves out a table whose watermark or window has a problem. */
  private List<QueryTable> plan(
      Session session, Origin origin, List<TableBinding> bindings, Map<TableName, Relation> sources)
      throws SQLException {
    Map<TableName, CatalogueTable> targets =
        Catalogue.read(
            session,
            catalogue -> catalogue.describe(bindings.stream().map(TableBinding::target).toList()));
    Map<TableName, TableMapping> mappings = new HashMap<>();
    pipeline.tables().forEach(mapping -> mappings.put(mapping.source(), mapping));
    List<QueryTable> plans = new ArrayList<>();
    for (TableBinding binding : bindings) {
      CatalogueTable target = targets.get(binding.target());
      Relation source = sources.get(binding.source());
      if (target == null || !target.targetColumns().equals(binding.columns())) {
        findings.problem(
            "The table " + binding.target() + " changed while it was being checked.", "Run again.");
      } else if (source != null) {
        QueryTable table =
            new TablePlanner(
                    requireNonNull(mappings.get(binding.source())),
                    binding,
                    target,
                    source,
                    findings)
                .plan(origin);
        new RuleChecks(session, table, findings).run();
        probe(origin, table);
        if (table.watermark().size() == table.settings().watermark().size()
            && (table.windowField() == null) == (table.settings().windowing() == null)) {
          plans.add(table);
        }
      }
    }
    return plans;
  }

  private void probe(Origin origin, QueryTable table) {
    List<SourceField> fields =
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

  private Course course(
      Session session,
      QueryTable table,
      TableHistory history,
      boolean hasState,
      ZonedDateTime inPeriod)
      throws SQLException {
    TableState state = history.state();
    if (table.windowField() == null || request.goal() == PassRequest.Goal.REPLAY_QUARANTINE) {
      return new SingleRun(table, state, now, inPeriod);
    }
    WindowedRuns runs = new WindowedRuns(table, state, now);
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
    Optional<ZonedDateTime> moment = Windowing.parseTime(written, now.getZone());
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
        plans.stream().filter(table -> table.settings().mode() == Extraction.Mode.UPSERT).toList();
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
          Sql.join(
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
