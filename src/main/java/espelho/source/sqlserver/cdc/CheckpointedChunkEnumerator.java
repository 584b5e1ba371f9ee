package espelho.source.sqlserver.cdc;

import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.flink.compat.RestartSuppression;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.source.sqlserver.reader.ChunkPlanner;
import espelho.source.sqlserver.reader.ReaderSettings;
import espelho.source.sqlserver.reader.SnapshotChunk;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.cdc.connectors.base.config.JdbcSourceConfig;
import org.apache.flink.cdc.connectors.base.source.enumerator.IncrementalSourceEnumerator;
import org.apache.flink.cdc.connectors.base.source.meta.events.FinishedSnapshotSplitsReportEvent;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.jspecify.annotations.Nullable;

/**
 * Flink CDC's split enumerator, changed to count a chunk as finished only once a completed
 * checkpoint covers it, and to plan chunks off the coordinator's thread.
 *
 * <p>Upstream accepts a reader's report at once. If the reader is then restored from a checkpoint
 * in which the chunk was unfinished, it reads the chunk again while the stream already runs, and
 * can bring back a row that the stream has deleted. Upstream also blocks checkpoints while it
 * splits a table.
 *
 * @see FinishedChunkReporter
 */
final class CheckpointedChunkEnumerator extends IncrementalSourceEnumerator {
  private final ReaderSettings settings;
  private final PlannedChunkDialect dialect;
  private final List<TableName> unplanned;
  private final SqlServerSession session;
  private boolean planned;
  private boolean closed;

  CheckpointedChunkEnumerator(
      SplitEnumeratorContext<SourceSplitBase> context,
      JdbcSourceConfig config,
      ReplayingSplitAssigner assigner,
      PlannedChunkDialect dialect,
      ReaderSettings settings,
      List<TableName> unplanned) {
    super(context, config, assigner, Boundedness.CONTINUOUS_UNBOUNDED);
    this.settings = settings;
    this.dialect = dialect;
    this.unplanned = unplanned;
    session = new SqlServerSession(settings.connection());
    planned = unplanned.isEmpty();
  }

  @Override
  public void start() {
    super.start();
    if (!planned) {
      context.callAsync(this::plan, this::onPlanned);
    }
  }

  @Override
  protected void assignSplits() {
    if (planned) {
      super.assignSplits();
    }
  }

  /** Upstream's own report, which a reader sends as soon as it has read a chunk, is ignored. */
  @Override
  public void handleSourceEvent(int subtask, SourceEvent event) {
    if (event instanceof FinishedChunkReporter.Report report) {
      // A reader that is down cannot be sent the acknowledgement. It reports again on restart.
      if (context.registeredReaders().containsKey(subtask)) {
        super.handleSourceEvent(subtask, new FinishedSnapshotSplitsReportEvent(report.offsets()));
        assignSplits();
      }
    } else if (!(event instanceof FinishedSnapshotSplitsReportEvent)) {
      super.handleSourceEvent(subtask, event);
    }
  }

  /** Upstream asks for lost reports on a timer. These readers repeat them at each checkpoint. */
  @Override
  protected void syncWithReaders(int[] subtasks, @Nullable Throwable failure) {}

  @Override
  public void close() throws IOException {
    closed = true;
    session.close();
    super.close();
  }

  private Map<TableName, List<SnapshotChunk>> plan() {
    try (session) {
      return new ChunkPlanner(settings, session).plan(unplanned);
    } catch (SQLException e) {
      throw SqlServerErrors.explain(settings.connection(), e);
    }
  }

  private void onPlanned(Map<TableName, List<SnapshotChunk>> plans, @Nullable Throwable failure) {
    if (closed) {
      return;
    }
    if (failure != null) {
      boolean permanent =
          EspelhoException.findIn(failure).filter(e -> !e.isTransient()).isPresent();
      throw permanent
          ? RestartSuppression.classify(failure)
          : new IllegalStateException("The load could not be planned.", failure);
    }
    dialect.addPlans(plans);
    planned = true;
    assignSplits();
  }
}
