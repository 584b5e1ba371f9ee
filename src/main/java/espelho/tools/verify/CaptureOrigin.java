package espelho.tools.verify;

import espelho.commit.Phase;
import espelho.commit.Replica;
import espelho.commit.TableBaseline;
import espelho.commit.TableIdentity;
import espelho.commit.TableRecord;
import espelho.config.SqlServerSettings;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.Lsn;
import espelho.model.Positions;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.postgres.CatalogueTable;
import espelho.postgres.TargetInspector;
import espelho.source.sqlserver.SqlServerInput;
import espelho.source.sqlserver.read.Baseline;
import espelho.source.sqlserver.read.Continuity;
import espelho.source.sqlserver.read.Encoders;
import espelho.source.sqlserver.read.Feed;
import espelho.source.sqlserver.read.KeyBound;
import espelho.source.sqlserver.read.KeySplitter;
import espelho.source.sqlserver.server.CaptureJob;
import espelho.source.sqlserver.server.Catalog;
import espelho.source.sqlserver.server.CatalogReader;
import espelho.source.sqlserver.server.SourceColumn;
import espelho.source.sqlserver.server.SourceTable;
import espelho.source.sqlserver.server.SqlErrors;
import espelho.source.sqlserver.server.SqlSession;
import espelho.tools.Observer;
import espelho.tools.Subject;
import java.sql.SQLException;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A SQL Server database under change data capture, and the marker of the job that follows it. */
final class CaptureOrigin implements Counterpart {
  private static final Logger LOG = LoggerFactory.getLogger(CaptureOrigin.class);

  /** Something done over a connection that no other thread is using. */
  interface Reading<T> {
    T with(SqlSession session, Encoders encoders) throws SQLException;
  }

  /**
   * How the last wait for the replica ended.
   *
   * @param applied the target had everything up to here before its rows were read again
   * @param caughtUp that covers all that the source had when it was scanned
   */
  record Passage(Lsn applied, boolean caughtUp) {}

  private record Reader(SqlSession session, Encoders encoders) {}

  private final Subject subject;
  private final SqlServerSettings settings;
  private final Observer observer;
  private final SqlSession catalogSession;
  private final CatalogReader catalogs;
  private final Deque<Reader> idle = new ConcurrentLinkedDeque<>();

  /** What each table was before it was read, since a later truncation is not excused. */
  private final Map<TableName, TableBaseline.Verification> compared = new HashMap<>();

  private Optional<Passage> passage = Optional.empty();
  private String whyNoPassage = "";
  private boolean jobGivenUp;

  CaptureOrigin(Subject subject, SqlServerSettings settings, Observer observer) {
    this.subject = subject;
    this.settings = settings;
    this.observer = observer;
    catalogSession = new SqlSession(settings);
    catalogs =
        new CatalogReader(
            catalogSession, subject.tables().stream().map(TableBinding::source).toList());
  }

  @Override
  public Optional<String> incomparable(TableBinding table) {
    return table.mode() == TableMode.HISTORY
        ? Optional.of("Mode history keeps events, so the source has nothing to compare it with.")
        : Optional.empty();
  }

  @Override
  public Original open(TableBinding table, CatalogueTable target, TableReport report)
      throws SQLException {
    Replica replica = streaming(table);
    Lsn applied = applied(replica);
    Feed feed = feed(table, replica, applied);
    for (SourceColumn column : feed.missed()) {
      report.doubt(
          "Column "
              + column.name()
              + " is not captured, so it was not compared. Run check for the remedy.");
    }
    report.noteUnreplicated(feed.table().columns().stream().map(SourceColumn::name).toList());
    TableBaseline baseline =
        Objects.requireNonNull(replica.tables().get(table.source())).baseline();
    TableIdentity identity =
        TargetInspector.identities(subject.session(), List.of(table.target())).get(table.target());
    if (baseline != null && identity != null) {
      compared.put(
          table.source(),
          new TableBaseline.Verification(
              baseline.id(),
              identity.files(),
              feed.written().stream().map(SourceColumn::name).collect(Collectors.toSet())));
    }
    List<KeyBound> bounds =
        read(
            (session, encoders) ->
                new KeySplitter(session, settings.chunkRows()).bounds(feed.table()));
    return new CapturedTable(this, feed, bounds, replica, applied);
  }

  @Override
  public void letReplicaPass() {
    observer.progress("waiting for the capture job");
    Positions end;
    try {
      end =
          new SqlServerInput(settings, subject.tables(), subject.pipeline().sourceTimeZone())
              .currentEnd();
    } catch (EspelhoException e) {
      passage = Optional.empty();
      whyNoPassage =
          "Some rows do not match, and nothing tells whether that is lag. " + e.getMessage();
      return;
    }
    jobGivenUp =
        jobGivenUp || !subject.awaitJob(replica -> replica.applied().covers(end), observer);
    passage =
        subject
            .replica()
            .filter(replica -> !replica.applied().isEmpty())
            .map(replica -> new Passage(applied(replica), replica.applied().covers(end)));
    whyNoPassage = "The job began a load during the comparison. Verify again once it has ended.";
  }

  @Override
  public void noteWhole(List<TableReport> tables) {
    Map<TableName, TableBaseline.Verification> clean = new HashMap<>(compared);
    clean.keySet().retainAll(tables.stream().map(TableReport::source).collect(Collectors.toSet()));
    try {
      if (!clean.isEmpty()) {
        subject.state().addVerifications(clean);
      }
    } catch (EspelhoException e) {
      // The result stands. Whoever may only read state_dir can still verify.
      LOG.warn("Any warnings about these tables remain. {}", e.getMessage());
    }
  }

  Passage passage() {
    return passage.orElseThrow(() -> new Doubt(whyNoPassage));
  }

  /**
   * Makes sure that the changes just read were all there were, and that the target has only
   * followed them.
   */
  void requireContinuity(Feed feed, Replica atStart, Lsn readAfter) {
    Replica now = streaming(feed.binding());
    if (!now.lineage().equals(atStart.lineage()) || now.generation() != atStart.generation()) {
      throw new Doubt(
          "The job began a load during the comparison. Verify again once it has ended.");
    }
    SourceTable table = feed(feed.binding(), now, readAfter).table();
    boolean whole =
        table.instances().stream()
            .anyMatch(
                instance ->
                    instance.name().equals(feed.instance().name())
                        && instance.holdsAfter(readAfter));
    if (!whole || !table.columns().equals(feed.table().columns())) {
      throw new Doubt(
          "The source table or its capture instance changed during the comparison. Verify again.");
    }
  }

  <T> T read(Reading<T> reading) {
    Reader reader =
        Optional.ofNullable(idle.poll())
            .orElseGet(
                () ->
                    new Reader(
                        new SqlSession(settings),
                        new Encoders(subject.pipeline().sourceTimeZone())));
    try {
      return reading.with(reader.session, reader.encoders);
    } catch (SQLException e) {
      throw SqlErrors.explain(settings, e);
    } finally {
      idle.push(reader);
    }
  }

  private Replica streaming(TableBinding table) {
    Replica replica =
        subject
            .replica()
            .orElseThrow(() -> new Doubt(Subject.noRecord(subject.pipeline()).toString()));
    TableRecord known = replica.tables().get(table.source());
    if (known == null
        || !known.target().equals(table.target())
        || !known.loadSuffix().equals(subject.mapping(table).load().suffix())) {
      throw new Doubt("The job has not loaded this table. Run it with this file first.");
    }
    if (known.load().phase() != Phase.STREAMING
        || known.load().backfilling()
        || known.stage() != TableRecord.Stage.LIVE
        || replica.applied().isEmpty()) {
      throw new Doubt(
          "Its load or backfill has not ended. Verify it once status says that it is streaming.");
    }
    return replica;
  }

  /**
   * A source that the job would refuse may be the wrong one, and a repair would copy it over the
   * only good rows.
   */
  private Feed feed(TableBinding binding, Replica replica, Lsn after) {
    try {
      Catalog catalog = catalogs.read();
      Optional<Findings.Finding> breach =
          Continuity.breach(
              binding.source(), catalog, new Baseline(replica.sourceIdentity()), after);
      if (breach.isPresent()
          || Continuity.isUnknown(after, catalog, new CaptureJob(catalogSession))) {
        throw new Doubt(breach.orElse(Continuity.restored(after)).toString());
      }
      return Feed.best(
              binding,
              catalog.table(binding.source()).orElseThrow(),
              instance -> instance.holdsAfter(after))
          .orElseThrow();
    } catch (SQLException e) {
      throw SqlErrors.explain(settings, e);
    }
  }

  private static Lsn applied(Replica replica) {
    return (Lsn) Objects.requireNonNull(replica.applied().byLog().get(Lsn.LOG));
  }

  @Override
  public void close() {
    catalogSession.close();
    idle.forEach(reader -> reader.session.close());
  }
}
