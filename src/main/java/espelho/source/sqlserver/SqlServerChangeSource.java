package espelho.source.sqlserver;

import espelho.config.SqlServerSettings;
import espelho.connector.sqlserver.CaptureJob;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import espelho.model.Findings;
import espelho.model.Findings.Finding;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.source.ChangeSource;
import espelho.source.SourceBacklog;
import espelho.source.sqlserver.cdc.SqlServerCdcSource;
import espelho.source.sqlserver.reader.ReaderSettings;
import espelho.source.sqlserver.reader.SourceIdentity;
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
public final class SqlServerChangeSource implements ChangeSource {
  private static final long serialVersionUID = 1L;

  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
  private static final Duration HEALTH_INTERVAL = Duration.ofSeconds(2);

  /** How long a running capture job may take to work off its backlog. */
  private static final Duration CAPTURE_TIMEOUT = Duration.ofMinutes(30);

  private final ReaderSettings readerSettings;
  private final Map<TableName, Set<String>> withVerifiedColumns;

  public SqlServerChangeSource(
      SqlServerSettings settings, List<TableBinding> bindings, ZoneId sourceTimeZone) {
    this(
        new ReaderSettings(
            settings,
            List.copyOf(bindings),
            sourceTimeZone,
            new SourceIdentity(Map.of()),
            Map.of(),
            POLL_INTERVAL,
            HEALTH_INTERVAL));
  }

  SqlServerChangeSource(ReaderSettings readerSettings) {
    this(readerSettings, Map.of());
  }

  private SqlServerChangeSource(
      ReaderSettings readerSettings, Map<TableName, Set<String>> verified) {
    this.readerSettings = readerSettings;
    this.withVerifiedColumns = verified;
  }

  @Override
  public ChangeSource withVerifiedColumns(Map<TableName, Set<String>> columns) {
    return new SqlServerChangeSource(readerSettings, Map.copyOf(columns));
  }

  @Override
  public ChangeSource withResumePositions(Map<TableName, LogPositions> tables) {
    return new SqlServerChangeSource(readerSettings.withResumed(tables), withVerifiedColumns);
  }

  @Override
  public ChangeSource withTables(List<TableBinding> tables) {
    return new SqlServerChangeSource(readerSettings.withBindings(tables), withVerifiedColumns);
  }

  @Override
  public String description() {
    return "SQL Server " + readerSettings.connection().database();
  }

  @Override
  public Map<String, String> check(@Nullable History history, Findings findings) {
    History known =
        history == null ? new History(Map.of(), LogPositions.NONE, true, false) : history;
    Lsn applied = (Lsn) known.applied().byLog().get(Lsn.LOG);
    try (SqlServerSession session = new SqlServerSession(readerSettings.connection())) {
      ReaderSettings checked = readerSettings.withSourceIdentity(storedIdentity(known));
      return new SqlServerSourceCheck(checked, session, applied, findings)
          .run(withVerifiedColumns)
          .identity();
    } catch (SQLException e) {
      Finding finding = SqlServerErrors.describe(readerSettings.connection(), e);
      findings.problem(finding.what(), finding.remedy());
    } catch (EspelhoException e) {
      findings.problem("The source cannot be checked.", String.valueOf(e.getMessage()));
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
    return known.identity();
  }

  @Override
  public LogPositions currentEnd() {
    try (SqlServerSession session = new SqlServerSession(readerSettings.connection())) {
      CaptureJob capture = new CaptureJob(session);
      CaptureJob.CatchUpPoint now = capture.catchUpPoint();
      Instant deadline = Instant.now().plus(CAPTURE_TIMEOUT);
      Optional<Lsn> end = now.coveringLsn();
      while (end.isEmpty()) {
        if (capture.staysStalled() || Instant.now().isAfter(deadline)) {
          throw new EspelhoException(
              Kind.MISCONFIGURED,
              "SQL Server's capture job has stopped or is far behind, so the end of the source's"
                  + " changes is unknown. "
                  + SqlServerSourceCheck.START_CAPTURE);
        }
        Thread.sleep(readerSettings.pollInterval().toMillis());
        end = now.coveringLsn();
      }
      return LogPositions.of(List.of(end.get()));
    } catch (SQLException e) {
      throw SqlServerErrors.explain(readerSettings.connection(), e);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  @Override
  public SourceBacklog backlog(
      List<TableName> tables, LogPositions applied, Map<String, String> identity) {
    return ChangeTableBacklog.after(
        applied, readerSettings.connection(), tables, new SourceIdentity(identity));
  }

  @Override
  public boolean loadsInChunks() {
    return true;
  }

  @Override
  public Source<SourceEvent, ?, ?> createSource(Map<String, String> identity) {
    return new SqlServerCdcSource(readerSettings.withSourceIdentity(new SourceIdentity(identity)));
  }

  /** The stored identity. Without restored state, only tables with a position keep theirs. */
  private SourceIdentity storedIdentity(History history) {
    return new SourceIdentity(history.identity())
        .without(
            readerSettings.tables().stream()
                .filter(
                    table -> !history.restored() && readerSettings.resumesAfter(table).isEmpty())
                .toList());
  }

  private static EspelhoException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new EspelhoException(
        Kind.TRANSIENT, "Interrupted while waiting for the capture job.", cause);
  }
}
