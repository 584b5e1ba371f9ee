package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.TargetWalPosition;
import espelho.config.ExtractionSettings.Mode;
import espelho.config.PipelineSettings;
import espelho.config.QueriedSource;
import espelho.config.TableMapping;
import espelho.config.WindowSettings;
import espelho.connector.postgres.PipelineClaims;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.control.CommitRecordAvailability;
import espelho.connector.postgres.index.IndexRebuildCheck;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTypeCategory;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.query.plan.QueryTable;
import espelho.query.plan.QueryTablePlanner;
import espelho.query.source.QuerySource;
import espelho.query.store.ControlTables;
import espelho.query.store.QualityRuleCheck;
import espelho.query.store.QueryRunLog;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The start-up checks of a query source, which prepare its {@link QueryPass}. They write nothing,
 * and report every problem that they can find.
 */
public final class QueryStartupChecks {

  private final PipelineSettings pipeline;
  private final QueryPassOptions request;
  private final ZonedDateTime now;
  private final Function<TargetWalPosition, ClaimStore> claimFiles;
  private final CheckFindings findings;
  private final Map<TableName, SourceTable> sourceTables = new HashMap<>();
  private CompletableFuture<?> abort = new CompletableFuture<>();
  private UUID writer = UUID.randomUUID();
  private boolean lockedOut;
  private boolean sealed;

  /** {@code claimFiles} gives the claims that {@code state_dir} has for a server. */
  public QueryStartupChecks(
      PipelineSettings pipeline,
      Function<TargetWalPosition, ClaimStore> claimFiles,
      QueryPassOptions request,
      Instant now,
      CheckFindings findings) {
    this.claimFiles = claimFiles;
    this.pipeline = pipeline;
    this.request = request;
    this.now = now.truncatedTo(ChronoUnit.MICROS).atZone(pipeline.sourceTimeZone());
    this.findings = findings;
  }

  /** Makes the checks and the pass lose their connections when the future completes. */
  public QueryStartupChecks abortedBy(CompletableFuture<?> signal) {
    abort = signal;
    return this;
  }

  /** Makes the pass end any session that an earlier one of this identity left holding the locks. */
  public QueryStartupChecks writingAs(String identity) {
    writer = UUID.nameUUIDFromBytes(identity.getBytes(StandardCharsets.UTF_8));
    return this;
  }

  /** Whether the checks failed because another writer holds the locks of the tables. */
  public boolean wasLockedOut() {
    return lockedOut;
  }

  /** Whether the checks failed on a cutover's seal, among other things. */
  public boolean foundSeal() {
    return sealed;
  }

  /** Empty if there is a problem. Otherwise the caller closes the pass, which frees its locks. */
  @SuppressWarnings("FutureReturnValueIgnored") // Disconnecting cannot fail.
  public Optional<QueryPass> check() {
    PostgresTargetCheck.Result target = PostgresTargetCheck.run(pipeline, findings);
    if (target.server() != null && request.goal() == QueryPassOptions.Goal.CHECK) {
      new IndexRebuildCheck(pipeline, target.bindings(), findings).checkQueries();
    }
    if (pipeline.postgres().maxConnections() < 2) {
      findings.problem(
          "Reading tables by query needs at least two connections to the target.",
          "Raise target.max_connections.");
    }
    if (request.goal() == QueryPassOptions.Goal.CHECK) {
      target.lockHolder().ifPresent(holder -> ClaimRules.refuseSecondWriter(holder, findings));
    }
    QuerySource source = null;
    PostgresSession session = null;
    Optional<QueryPass> pass = Optional.empty();
    try {
      source = QuerySource.of((QueriedSource) pipeline.source());
      abort.thenRun(source::close);
      describe(source);
      if (!target.bindings().isEmpty()) {
        String name = "espelho %.18s %.8s".formatted(pipeline.name(), writer);
        SessionFactory sessions = new SessionFactory(pipeline.postgres());
        abort.thenRun(sessions::abort);
        session = sessions.open(name);
        if (request.writes() && !findings.hasProblems()) {
          new AdvisoryLocks(target.bindings().stream().map(TableBinding::target).toList())
              .acquire(session, name);
        }
        pass = prepare(name, session, source, target);
      }
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "being checked"));
    } catch (EspelhoException e) {
      lockedOut = e.kind() == EspelhoException.Kind.SUPERSEDED;
      findings.problem(e);
    } finally {
      if (pass.isEmpty()) {
        Optional.ofNullable(source).ifPresent(QuerySource::close);
        Optional.ofNullable(session).ifPresent(PostgresSession::close);
      }
    }
    return pass;
  }

  private void describe(QuerySource source) {
    List<TableName> names = pipeline.tables().stream().map(TableMapping::source).toList();
    try {
      sourceTables.putAll(source.describe(names, findings));
    } catch (SQLException | EspelhoException e) {
      findings.problem(source.explainAny(e, "checking the source"));
    }
  }

  private Optional<QueryPass> prepare(
      String name, PostgresSession session, QuerySource source, PostgresTargetCheck.Result target)
      throws SQLException {
    List<TableBinding> bindings = target.bindings();
    ControlTables controlTables = new ControlTables(pipeline.postgres().controlSchema());
    boolean hasControlTables = controlTables.check(session, findings);
    List<QueryTable> plans = plan(session, source, bindings);
    checkRestrictions(source, plans);
    ZonedDateTime inPeriod = inPeriod();
    TargetWalPosition server = target.server();
    if (server == null) {
      return Optional.empty();
    }
    CommitRecordAvailability record = CommitRecordAvailability.of(session, pipeline.postgres());
    record.checkRequired(findings);

    List<TableName> targets = bindings.stream().map(TableBinding::target).toList();
    PipelineClaims claims =
        new PipelineClaims(pipeline, "", targets, targets, session, claimFiles.apply(server));
    QueryOwnership ownership = new QueryOwnership(pipeline, request, session, claims);
    ownership.load(plans, hasControlTables, findings);
    ownership.check(findings);
    sealed = ownership.isRefusedBySeal();
    QueryRunLog log = new QueryRunLog(session, controlTables, pipeline.name());
    List<TablePass> tablePasses = new ArrayList<>();
    for (QueryTable table : plans) {
      LoadRecordCheck load = ownership.of(table.name());
      try {
        if (table.windowColumn() == null
            || request.goal() == QueryPassOptions.Goal.REPLAY_QUARANTINE) {
          tablePasses.add(new SingleRunTablePass(table, load.watermarks(), now, inPeriod));
        } else {
          TimeWindowTablePass windows = new TimeWindowTablePass(table, load.watermarks(), now);
          if (hasControlTables && !request.force() && !load.isInvalidated()) {
            windows.skipFinished(log);
          }
          tablePasses.add(windows);
        }
      } catch (EspelhoException e) {
        findings.problem(e);
      }
    }
    if (hasControlTables) {
      TargetSpellingCheck.check(pipeline, plans, session, findings);
    }
    warnOfUnseenChanges(plans);
    QueryPassContext context =
        new QueryPassContext(name, pipeline, session, source, controlTables, log, ownership);
    return findings.hasProblems()
        ? Optional.empty()
        : Optional.of(new QueryPass(context, bindings, tablePasses, record.summary()));
  }

  /** Plans each table, leaving out those whose watermark or window has a problem. */
  private List<QueryTable> plan(
      PostgresSession session, QuerySource source, List<TableBinding> bindings)
      throws SQLException {
    List<TableName> names = bindings.stream().map(TableBinding::target).toList();
    Map<TableName, CatalogTable> targets = PostgresCatalog.read(session, it -> it.describe(names));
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
        TableMapping mapping = requireNonNull(mappings.get(binding.source()));
        QueryTable table =
            new QueryTablePlanner(mapping, binding, target, sourceTable, findings)
                .plan(source, pipeline.sourceTimeZone());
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
    Set<SourceColumn> fields = new LinkedHashSet<>(table.layout().fields());
    fields.addAll(table.watermark());
    Optional.ofNullable(table.windowColumn()).ifPresent(fields::add);
    if (fields.isEmpty()) {
      return;
    }
    String remedy =
        "Grant its user SELECT on the table"
            + (table.mapping().shaping().filter() == null
                ? "."
                : ", or correct filter, which is in the source's own SQL.");
    TableName name = table.source().name();
    try {
      source
          .probeError(table.source(), List.copyOf(fields), table.filter())
          .map(why -> "The source will not read " + name + ": " + why + ".")
          .ifPresent(what -> findings.problem(what, remedy));
    } catch (SQLException e) {
      findings.problem(source.explain(e, "checking " + name));
    }
  }

  private void checkRestrictions(QuerySource source, List<QueryTable> plans) {
    try {
      source.checkRestrictions(plans.stream().map(QueryTable::fields).toList(), findings);
    } catch (SQLException e) {
      findings.problem(source.explain(e, "looking for masks and row-level security"));
    }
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
    warn(
        plans.stream().filter(table -> !table.watermark().isEmpty()),
        "No watermark sees deletes: rows that are deleted at the source stay in %s.",
        "Where that matters, use CDC, or mode full_refresh or snapshot_reconcile_soft_delete.");
    warn(
        withWatermarkKind(
            plans, SourceTypeCategory.INTEGER, SourceTypeCategory.DECIMAL, SourceTypeCategory.TEXT),
        "An increasing id sees no updates: unless the value rises with each change, changed rows stay as they were in %s.",
        "Where rows change, use a rowversion or the time of the last change as the watermark.");
    warn(
        withWatermarkKind(plans, SourceTypeCategory.TEXT),
        "A new row whose text or uuid sorts below the mark, as a random one may, never reaches %s.",
        "Unless each new value sorts last at the source, choose another watermark.");
    warn(
        plans.stream()
            .filter(table -> table.mode() == Mode.UPSERT)
            .filter(table -> table.watermark().isEmpty() && table.windowColumn() == null),
        "Every run reads all rows for %s, and mode upsert never deletes.",
        "Add watermark_columns to read less, or use mode full_refresh to follow deletes.");
  }

  private static Stream<QueryTable> withWatermarkKind(
      List<QueryTable> plans, SourceTypeCategory... kinds) {
    return plans.stream()
        .filter(table -> !table.watermark().isEmpty())
        .filter(table -> List.of(kinds).contains(table.watermark().get(0).kind()));
  }

  private void warn(Stream<QueryTable> tables, String what, String remedy) {
    List<TableName> names = tables.map(QueryTable::name).toList();
    if (!names.isEmpty()) {
      findings.warning(what.formatted(CheckFindings.abbreviate(names)), remedy);
    }
  }
}
