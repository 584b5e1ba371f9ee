package espelho.ops.verify;

import espelho.config.ExtractionSettings;
import espelho.config.QueriedSource;
import espelho.config.TableMapping;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.encode.TableEncoder;
import espelho.model.CheckFindings;
import espelho.model.SourceColumn;
import espelho.model.SourcePosition;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.query.plan.QueryTable;
import espelho.query.plan.QueryTablePlanner;
import espelho.query.source.AdaptiveFetchSize;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.query.store.ControlTables;
import espelho.query.store.LoadRecord;
import espelho.query.store.LoadRecordTable;
import espelho.query.store.LoadedMasks;
import espelho.query.store.QuarantineReader;
import espelho.query.store.WatermarkStore;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Compares against a query source. The control tables tell what its runs have published. */
public final class QueryComparisonSource implements ComparisonSource {

  private final InspectedPipeline inspected;
  private final QueriedSource settings;
  private final ToolProgressListener listener;
  private final QuerySource leader;
  private final ControlTables controlTables;

  /** Each table's files before the scan, so a clean result cannot excuse a later truncation. */
  private final Map<TableName, TableStorageIdentity> compared = new HashMap<>();

  public QueryComparisonSource(
      InspectedPipeline inspected, QueriedSource settings, ToolProgressListener listener) {
    this.inspected = inspected;
    this.settings = settings;
    this.listener = listener;
    leader = QuerySource.of(settings);
    controlTables = new ControlTables(inspected.pipeline().postgres().controlSchema());
  }

  @Override
  public void check(List<TableBinding> tables, CheckFindings findings) {
    Map<TableName, CatalogTable> targets;
    try {
      checkMasks(tables, findings);
      List<TableName> names = tables.stream().map(TableBinding::target).toList();
      targets = PostgresCatalog.read(inspected.session(), catalog -> catalog.describe(names));
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "being checked");
    }
    // A table that cannot be planned is reported when it is opened.
    CheckFindings ignored = new CheckFindings();
    try {
      Map<TableName, SourceTable> found = leader.describe(inspected.sources(), ignored);
      List<QuerySource.Fields> reads = new ArrayList<>();
      for (TableBinding table : tables) {
        SourceTable source = found.get(table.source());
        CatalogTable target = targets.get(table.target());
        if (source != null && target != null) {
          reads.add(
              new QueryTablePlanner(inspected.mapping(table), table, target, source, ignored)
                  .plan(leader, zone())
                  .fields());
        }
      }
      leader.checkRestrictions(reads, findings);
    } catch (SQLException e) {
      throw leader.explain(e, "checking the source");
    }
  }

  /** Under other masks than the load's, every row differs, and a repair would mix the two. */
  private void checkMasks(List<TableBinding> tables, CheckFindings findings) throws SQLException {
    if (!controlTables.check(inspected.session(), new CheckFindings())) {
      return;
    }
    Map<String, List<LoadRecord>> loads =
        new LoadRecordTable(inspected.session(), controlTables)
            .read(tables.stream().map(TableBinding::target).toList());
    for (TableBinding table : tables) {
      LoadedMasks now = LoadedMasks.of(table.shaping());
      loads.getOrDefault(table.target().toString(), List.of()).stream()
          .findFirst()
          .map(LoadRecord::masks)
          .filter(before -> !before.equals(now))
          .map(before -> before.changedTo(now, table.target()))
          .ifPresent(changed -> findings.problem(changed.what(), changed.remedy()));
    }
  }

  /** A run may have loaded the table under other masks since the comparison began. */
  void requireSameMasks(TableBinding table) {
    CheckFindings findings = new CheckFindings();
    try {
      checkMasks(List.of(table), findings);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading the record of loads");
    }
    InconclusiveException.throwIfProblems(findings);
  }

  /** A mask or a policy that came during the comparison makes right rows look wrong. */
  synchronized void requireUnrestricted(QueryTable table) {
    CheckFindings findings = new CheckFindings();
    try {
      leader.checkRestrictions(List.of(table.fields()), findings);
    } catch (SQLException e) {
      throw leader.explain(e, "checking " + table.source().name());
    }
    InconclusiveException.throwIfProblems(findings);
  }

  @Override
  public Optional<String> reasonToSkip(TableBinding table) {
    TableMapping mapping = inspected.mapping(table);
    ExtractionSettings.Mode mode = Objects.requireNonNull(mapping.extraction()).mode();
    // Under a key, append keeps the first version of a row, which the source may have changed.
    boolean keepsFirst = mode == ExtractionSettings.Mode.APPEND && !mapping.primaryKey().isEmpty();
    return keepsFirst || mode == ExtractionSettings.Mode.PERIOD_SNAPSHOT
        ? Optional.of(
            "Mode " + mode + " keeps a history, so the source has nothing to compare it with.")
        : Optional.empty();
  }

  @Override
  public ComparisonTable open(
      TableBinding binding, CatalogTable target, TableComparisonReport report) throws SQLException {
    CheckFindings findings = new CheckFindings();
    SourceTable sourceTable =
        call(source -> source.describe(List.of(binding.source()), findings), binding)
            .get(binding.source());
    QueryTable plan =
        sourceTable == null
            ? null
            : new QueryTablePlanner(
                    inspected.mapping(binding), binding, target, sourceTable, findings)
                .plan(leader, zone());
    if (plan == null || findings.hasProblems()) {
      throw new InconclusiveException(findings.problems().get(0).toString());
    }
    if (!controlTables.check(inspected.session(), new CheckFindings())
        || succeededRuns(plan) == 0) {
      throw new InconclusiveException(
          "No run has published this table yet. Run the pipeline first.");
    }
    compared.putAll(TableStorageIdentity.of(inspected.session(), List.of(target.name())));
    report.noteUnreplicated(plan.source().columnNames());
    return new QueryComparisonTable(this, binding, plan, report);
  }

  /** Waits only for a pass in progress, since nothing says when the next one is due. */
  @Override
  public void awaitTargetCaughtUp() {
    inspected.awaitPass(listener);
  }

  @Override
  public void recordVerified(List<TableComparisonReport> tables) throws SQLException {
    LoadRecordTable loads = new LoadRecordTable(inspected.session(), controlTables);
    for (TableComparisonReport table : tables) {
      TableStorageIdentity storage = Objects.requireNonNull(compared.get(table.target()));
      loads.markComplete(inspected.pipeline().name(), table.target(), storage);
    }
  }

  /** The number of successful runs, which rises in the transaction that writes a run's rows. */
  long succeededRuns(QueryTable table) {
    String runs =
        controlTables.table("ctrl_ingestion_runs")
            + " where target_table = ? and status = 'succeeded'";
    try {
      return inspected.session().count(runs, table.name().toString());
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading the record of runs");
    }
  }

  Optional<Watermark> savedWatermark(QueryTable table) {
    WatermarkStore watermarks = new WatermarkStore(inspected.pipeline(), table);
    try {
      watermarks.load(inspected.session());
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading the saved marks");
    }
    if (watermarks.startsOver() || watermarks.discardReason().isPresent()) {
      throw new InconclusiveException(
          "The next run reads this table afresh. Run the pipeline first.");
    }
    return watermarks.watermark();
  }

  QuarantineReader quarantine() {
    return new QuarantineReader(controlTables);
  }

  ZoneId zone() {
    return inspected.pipeline().sourceTimeZone();
  }

  /** A call on the shared source connection. */
  interface SourceCall<T> {
    T apply(QuerySource source) throws SQLException;
  }

  synchronized <T> T call(SourceCall<T> call, TableBinding table) {
    try {
      return call.apply(leader);
    } catch (SQLException e) {
      throw leader.explain(e, "reading " + table.source());
    }
  }

  /** Reads the current rows on a new connection. */
  void read(
      TableBinding binding,
      SourceTable table,
      List<SourceColumn> fields,
      SqlCondition where,
      Consumer<SourceRow> rows) {
    String sql = call(source -> source.select(table, fields), binding) + where.where();
    try (QuerySource reader = QuerySource.of(settings);
        PreparedStatement statement = call(source -> join(reader), binding).prepareStatement(sql)) {
      for (int i = 0; i < where.parameters().size(); i++) {
        statement.setString(i + 1, where.parameters().get(i));
      }
      statement.setFetchSize(AdaptiveFetchSize.INITIAL);
      ResultSet result = statement.executeQuery();
      List<QuerySource.Reader> readers = new ArrayList<>();
      for (SourceColumn field : fields) {
        readers.add(reader.reader(field, result, readers.size() + 1));
      }
      TableEncoder encoder = new TableEncoder(binding, zone());
      List<String> names = fields.stream().map(SourceColumn::name).toList();
      AdaptiveFetchSize fetchSize = new AdaptiveFetchSize();
      @Nullable Object[] values = new Object[fields.size()];
      while (result.next()) {
        for (int i = 0; i < values.length; i++) {
          values[i] = readers.get(i).read(result, i + 1);
        }
        SourceRow row =
            SourceRow.of(op -> encoder.encodeValues(op, names, values, SourcePosition.SNAPSHOT, 0));
        fetchSize.adjust(result, row.change() == null ? 0 : row.requireChange().tuple().length);
        rows.accept(row);
      }
    } catch (SQLException e) {
      throw leader.explain(e, "reading " + binding.source());
    }
  }

  private Connection join(QuerySource reader) throws SQLException {
    try {
      return reader.joinSnapshot(leader.beginSnapshot(), true);
    } finally {
      leader.endSnapshot();
    }
  }

  @Override
  public void close() {
    leader.close();
  }
}
