package espelho.source.sqlserver;

import espelho.config.SqlServerSettings;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import espelho.model.Findings;
import espelho.model.Findings.Finding;
import espelho.model.Lsn;
import espelho.model.Positions;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.source.Input;
import espelho.source.sqlserver.connector.LosslessSource;
import espelho.source.sqlserver.read.Baseline;
import espelho.source.sqlserver.read.Replication;
import espelho.source.sqlserver.server.CaptureJob;
import espelho.source.sqlserver.server.SqlErrors;
import espelho.source.sqlserver.server.SqlSession;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.connector.source.Source;
import org.jspecify.annotations.Nullable;

/** A source of type {@code sqlserver_cdc}: a snapshot in chunks, then whole transactions. */
public final class SqlServerInput implements Input {
  private static final long serialVersionUID = 1L;

  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
  private static final Duration WATCH_INTERVAL = Duration.ofSeconds(2);

  /** How long a capture job that runs may take to work off its backlog. */
  private static final Duration CAPTURE_PATIENCE = Duration.ofMinutes(30);

  private final Replication replication;
  private final Map<TableName, Set<String>> verified;

  public SqlServerInput(
      SqlServerSettings settings, List<TableBinding> bindings, ZoneId sourceTimeZone) {
    this(
        new Replication(
            settings,
            List.copyOf(bindings),
            sourceTimeZone,
            new Baseline(Map.of()),
            Map.of(),
            POLL_INTERVAL,
            WATCH_INTERVAL));
  }

  SqlServerInput(Replication replication) {
    this(replication, Map.of());
  }

  private SqlServerInput(Replication replication, Map<TableName, Set<String>> verified) {
    this.replication = replication;
    this.verified = verified;
  }

  @Override
  public Input verified(Map<TableName, Set<String>> columns) {
    return new SqlServerInput(replication, Map.copyOf(columns));
  }

  @Override
  public Input resuming(Map<TableName, Positions> tables) {
    return new SqlServerInput(replication.withResumed(tables), verified);
  }

  @Override
  public Input withTables(List<TableBinding> tables) {
    return new SqlServerInput(replication.withBindings(tables), verified);
  }

  @Override
  public String description() {
    return "SQL Server " + replication.settings().database();
  }

  @Override
  public Map<String, String> check(@Nullable History history, Findings findings) {
    History known = history == null ? new History(Map.of(), Positions.NONE) : history;
    Lsn applied = (Lsn) known.applied().byLog().get(Lsn.LOG);
    try (SqlSession session = new SqlSession(replication.settings())) {
      Replication checked = replication.withBaseline(baseline(known));
      return new SourceChecks(checked, session, applied, findings).run(verified).identity();
    } catch (SQLException e) {
      Finding finding = SqlErrors.describe(replication.settings(), e);
      findings.problem(finding.what(), finding.remedy());
    } catch (EspelhoException e) {
      findings.problem("The source cannot be checked.", String.valueOf(e.getMessage()));
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
    return known.identity();
  }

  @Override
  public Positions currentEnd() {
    try (SqlSession session = new SqlSession(replication.settings())) {
      CaptureJob capture = new CaptureJob(session);
      CaptureJob.Fence now = capture.fence();
      Instant deadline = Instant.now().plus(CAPTURE_PATIENCE);
      Optional<Lsn> end = now.passed();
      while (end.isEmpty()) {
        if (capture.staysStalled() || Instant.now().isAfter(deadline)) {
          throw new EspelhoException(
              Kind.MISCONFIGURED,
              "SQL Server's capture job has stopped or is far behind, so the end of the source's"
                  + " changes is unknown. "
                  + SourceChecks.START_CAPTURE);
        }
        Thread.sleep(replication.pollInterval().toMillis());
        end = now.passed();
      }
      return Positions.of(List.of(end.get()));
    } catch (SQLException e) {
      throw SqlErrors.explain(replication.settings(), e);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  @Override
  public boolean loadsInChunks() {
    return true;
  }

  @Override
  public Source<SourceEvent, ?, ?> createSource(Map<String, String> identity) {
    return new LosslessSource(replication.withBaseline(new Baseline(identity)));
  }

  /** Without saved state, only a table with a position of its own carries on from its past. */
  private Baseline baseline(History history) {
    return new Baseline(history.identity())
        .without(
            replication.tables().stream()
                .filter(table -> !history.restored() && replication.resumesAfter(table).isEmpty())
                .toList());
  }

  private static EspelhoException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new EspelhoException(
        Kind.TRANSIENT, "Interrupted while waiting for the capture job.", cause);
  }
}
