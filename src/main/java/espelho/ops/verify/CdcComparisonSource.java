package espelho.ops.verify;

import espelho.commit.store.LoadedTableBaseline;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TablePhase;
import espelho.config.SqlServerSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.TableStorageIdentity;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.LsnArithmetic;
import espelho.connector.sqlserver.SecondaryLag;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.job.StoredShaping;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.source.sqlserver.SqlServerChangeSource;
import espelho.source.sqlserver.reader.CapturedTable;
import espelho.source.sqlserver.reader.RestrictionCheck;
import espelho.source.sqlserver.reader.RetentionCheck;
import espelho.source.sqlserver.reader.RowEncoderCache;
import espelho.source.sqlserver.reader.ShapingCheck;
import espelho.source.sqlserver.reader.SourceIdentity;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Compares against SQL Server under CDC. The job's marker tells how far the target has come. */
public final class CdcComparisonSource implements ComparisonSource {
  private static final Logger LOG = LoggerFactory.getLogger(CdcComparisonSource.class);

  private static final String RELOADED =
      "The job began a load during the comparison. Verify again once it has ended.";

  /** A read on a session that no other thread is using. */
  interface SessionRead<T> {
    T with(SqlServerSession session, RowEncoderCache encoders) throws SQLException;
  }

  /**
   * The target's position after the last wait for the job.
   *
   * @param applied the target had every change up to here before its rows were read again
   * @param caughtUp whether that covers everything the source had when it was scanned
   */
  record TargetPosition(Lsn applied, boolean caughtUp) {}

  private record Reader(SqlServerSession session, RowEncoderCache encoders) {}

  final SqlServerSettings settings;
  private final InspectedPipeline inspected;
  private final ZoneId zone;
  private final ToolProgressListener listener;
  private final SqlServerSession catalogSession;
  private final SqlServerCatalog catalogs;
  private final RestrictionCheck restrictions;
  private final Deque<Reader> idleReaders = new ConcurrentLinkedDeque<>();

  /** Each table's identity before the scan, so a clean result cannot excuse a later truncation. */
  private final Map<TableName, LoadedTableBaseline.Verification> compared = new HashMap<>();

  private Optional<TargetPosition> targetPosition = Optional.empty();
  private String whyNoPosition = "";
  private boolean gaveUpOnJob;

  /** The furthest that the target is known to have come. */
  private volatile Lsn targetReached = LsnArithmetic.LOWEST;

  public CdcComparisonSource(
      InspectedPipeline inspected, SqlServerSettings settings, ToolProgressListener listener) {
    this.inspected = inspected;
    this.settings = settings;
    this.listener = listener;
    zone = inspected.pipeline().sourceTimeZone();
    catalogSession = new SqlServerSession(settings);
    restrictions = new RestrictionCheck(catalogSession);
    catalogs = new SqlServerCatalog(catalogSession, inspected.sources());
  }

  @Override
  public void check(List<TableBinding> tables, CheckFindings findings) {
    try {
      CaptureCatalog catalog =
          catalogs.isCaptureEnabled() ? catalogs.readCaptured() : CaptureCatalog.EMPTY;
      List<CapturedTable> captured =
          tables.stream()
              .filter(table -> catalog.table(table.source()).isPresent())
              .flatMap(table -> CapturedTable.choose(table, catalog, instance -> true).stream())
              .toList();
      checkShaping(tables, captured, findings);
      restrictions.watch(captured);
      restrictions.report(findings);
    } catch (SQLException e) {
      throw SqlServerErrors.explain(settings, e);
    }
  }

  /**
   * Under other masks or another filter, right rows would differ, and a repair would spoil them.
   */
  private void checkShaping(
      List<TableBinding> tables, List<CapturedTable> captured, CheckFindings findings) {
    ReplicaState replica = inspected.replica().orElse(null);
    if (replica != null) {
      StoredShaping.check(tables.stream().map(inspected::mapping).toList(), replica, findings);
      SourceIdentity baseline = new SourceIdentity(replica.sourceIdentity());
      captured.forEach(table -> new ShapingCheck(table, baseline).report(findings));
    }
  }

  @Override
  public Optional<String> reasonToSkip(TableBinding table) {
    return table.mode() == TableMode.HISTORY
        ? Optional.of("Mode history keeps events, so the source has nothing to compare it with.")
        : Optional.empty();
  }

  @Override
  public ComparisonTable open(TableBinding table, CatalogTable target, TableComparisonReport report)
      throws SQLException {
    ReplicaState replica = requireStreaming(table);
    Lsn applied = applied(replica);
    CaptureCatalog catalog = checkedCatalog(table, replica, applied);
    CapturedTable captured =
        CapturedTable.choose(table, catalog, it -> it.holdsAfter(applied)).orElseThrow();
    for (SourceColumn column : captured.uncapturedColumns()) {
      report.noteInconclusive(
          "Column %s is not captured, so it was not compared. Run check for the remedy."
              .formatted(column.name()));
    }
    report.noteUnreplicated(captured.table().columnNames());
    LoadedTableBaseline baseline =
        Objects.requireNonNull(replica.tables().get(table.source())).baseline();
    TableIdentity identity =
        TableStorageIdentity.identities(inspected.session(), List.of(table.target()))
            .get(table.target());
    ComparisonTable opened = new CdcComparisonTable(this, captured, replica, applied);
    if (baseline != null && identity != null) {
      Set<String> fields = opened.fields().stream().collect(Collectors.toSet());
      compared.put(
          table.source(),
          new LoadedTableBaseline.Verification(baseline.id(), identity.files(), fields));
    }
    return opened;
  }

  @Override
  public void awaitTargetCaughtUp() {
    listener.report("waiting for the capture job");
    LogPositions end;
    try {
      end = new SqlServerChangeSource(settings, inspected.tables(), zone).currentEnd();
    } catch (EspelhoException e) {
      targetPosition = Optional.empty();
      whyNoPosition =
          "Some rows do not match, and nothing tells whether that is lag. " + e.getMessage();
      return;
    }
    gaveUpOnJob =
        gaveUpOnJob || !inspected.awaitJob(replica -> replica.applied().covers(end), listener);
    targetPosition =
        inspected
            .replica()
            .filter(replica -> !replica.applied().isEmpty())
            .map(replica -> new TargetPosition(applied(replica), replica.applied().covers(end)));
    whyNoPosition = RELOADED;
  }

  @Override
  public void recordVerified(List<TableComparisonReport> tables) {
    Map<TableName, LoadedTableBaseline.Verification> clean = new HashMap<>(compared);
    clean
        .keySet()
        .retainAll(tables.stream().map(TableComparisonReport::source).collect(Collectors.toSet()));
    try {
      if (!clean.isEmpty()) {
        inspected.state().addVerifications(clean);
      }
    } catch (EspelhoException e) {
      // The result is still valid: verify must work with read-only access to state_dir.
      LOG.warn("Any warnings about these tables remain. {}", e.getMessage());
    }
  }

  TargetPosition targetPosition() {
    return targetPosition.orElseThrow(() -> new InconclusiveException(whyNoPosition));
  }

  /**
   * Checks that the change table still held every change after {@code readAfter}, that the job has
   * not begun a new load, and that no mask or policy has come meanwhile.
   */
  void requireContinuity(CapturedTable captured, ReplicaState atStart, Lsn readAfter) {
    ReplicaState now = requireStreaming(captured.binding());
    if (!now.lineage().equals(atStart.lineage()) || now.generation() != atStart.generation()) {
      throw new InconclusiveException(RELOADED);
    }
    CaptureCatalog catalog = checkedCatalog(captured.binding(), now, readAfter);
    SourceTable table = catalog.table(captured.binding().source()).orElseThrow();
    boolean retained =
        catalog.instances(captured.binding().source()).stream()
            .filter(instance -> instance.name().equals(captured.instance().name()))
            .anyMatch(instance -> instance.holdsAfter(readAfter));
    if (!retained || !table.columns().equals(captured.table().columns())) {
      throw new InconclusiveException(
          "The source table or its capture instance changed during the comparison. Verify again.");
    }
    CheckFindings findings = new CheckFindings();
    check(List.of(captured.binding()), findings);
    InconclusiveException.throwIfProblems(findings);
  }

  boolean mayHideRows(CapturedTable captured) {
    try {
      return restrictions.mayHideRows(captured);
    } catch (SQLException e) {
      throw SqlServerErrors.explain(settings, e);
    }
  }

  <T> T read(SessionRead<T> reading) {
    Reader reader = idleReaders.poll();
    if (reader == null) {
      reader = new Reader(new SqlServerSession(settings), new RowEncoderCache(zone));
    }
    try {
      awaitSource(reader.session, targetReached);
      return reading.with(reader.session, reader.encoders);
    } catch (SQLException e) {
      throw SqlServerErrors.explain(settings, e);
    } finally {
      idleReaders.push(reader);
    }
  }

  private ReplicaState requireStreaming(TableBinding table) {
    ReplicaState replica = inspected.replica().orElse(null);
    if (replica == null) {
      throw new InconclusiveException(InspectedPipeline.noMarker(inspected.pipeline()).toString());
    }
    MarkerTableEntry known = replica.tables().get(table.source());
    if (known == null
        || !known.target().equals(table.target())
        || !known.loadSuffix().equals(inspected.mapping(table).load().suffix())) {
      throw new InconclusiveException(
          "The job has not loaded this table. Run it with this file first.");
    }
    if (known.load().phase() != TablePhase.STREAMING
        || known.load().backfilling()
        || known.stage() != MarkerTableEntry.Stage.LIVE
        || replica.applied().isEmpty()) {
      throw new InconclusiveException(
          "Its load or backfill has not ended. Verify it once status says that it is streaming.");
    }
    return replica;
  }

  /**
   * Finds the table's capture instance, after the job's own checks of the source. A source that
   * fails them may be the wrong one, and a repair would overwrite the only good rows.
   */
  private CaptureCatalog checkedCatalog(TableBinding binding, ReplicaState replica, Lsn after) {
    try {
      awaitSource(catalogSession, after);
      CaptureCatalog catalog = catalogs.readCaptured();
      Optional<CheckFindings.Finding> breach =
          RetentionCheck.findGap(
              binding.source(), catalog, new SourceIdentity(replica.sourceIdentity()), after);
      if (breach.isPresent()
          || RetentionCheck.isUnknown(after, catalog, new CaptureJobMonitor(catalogSession))) {
        throw new InconclusiveException(breach.orElse(RetentionCheck.restored(after)).toString());
      }
      return catalog;
    } catch (SQLException e) {
      throw SqlServerErrors.explain(settings, e);
    }
  }

  private Lsn applied(ReplicaState replica) {
    Lsn applied = (Lsn) Objects.requireNonNull(replica.applied().byLog().get(Lsn.LOG));
    targetReached = applied;
    return applied;
  }

  /**
   * Each session may be on another readable secondary, whose rows could be older than the target's.
   */
  private static void awaitSource(SqlServerSession session, Lsn needed) throws SQLException {
    Optional<CheckFindings.Finding> lag =
        SecondaryLag.await(session, needed, SecondaryLag.PATIENCE);
    if (lag.isPresent()) {
      throw new InconclusiveException(lag.get().toString());
    }
  }

  @Override
  public void close() {
    catalogSession.close();
    idleReaders.forEach(reader -> reader.session.close());
  }
}
