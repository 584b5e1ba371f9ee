package espelho.ops;

import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureInstance;
import espelho.connector.sqlserver.CaptureJob;
import espelho.connector.sqlserver.SourceCommit;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.source.kafka.TopicBacklog;
import espelho.source.sqlserver.reader.RetentionCheck;
import espelho.source.sqlserver.reader.SourceIdentity;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;

/**
 * What a change stream holds that the target does not.
 *
 * @param waiting for each table that has such a change, the age of the oldest. A topic cannot tell
 *     its tables apart without being read, so there all share one age
 * @param lost the tables that the job cannot carry on: such changes are purged, the table was
 *     replaced, or the source was restored
 * @param headroom until the source may purge such a change, if that is known
 * @param stalled the source may have more that it cannot give
 */
public record SourceBacklog(
    Map<TableName, Duration> waiting,
    Set<TableName> lost,
    Optional<Duration> headroom,
    boolean stalled) {

  /**
   * Asks the source. Every failure is an {@link EspelhoException}.
   *
   * @param sourceIdentity the marker's record of what the tables were loaded from
   */
  public static SourceBacklog after(
      LogPositions applied, Map<String, String> sourceIdentity, PipelineSettings pipeline) {
    List<TableName> tables = pipeline.tables().stream().map(TableMapping::source).toList();
    if (pipeline.source() instanceof KafkaSourceSettings kafka) {
      TopicBacklog topics = TopicBacklog.after(applied, kafka, Instant.now());
      Map<TableName, Duration> waiting = new HashMap<>();
      topics.oldest().ifPresent(age -> tables.forEach(table -> waiting.put(table, age)));
      return new SourceBacklog(
          waiting, topics.expired() ? Set.copyOf(tables) : Set.of(), topics.headroom(), false);
    }
    SqlServerSettings settings = (SqlServerSettings) pipeline.source();
    try (SqlServerSession session = new SqlServerSession(settings)) {
      return applied.byLog().get(Lsn.LOG) instanceof Lsn lsn
          ? captured(session, tables, new SourceIdentity(sourceIdentity), lsn)
          : new SourceBacklog(
              Map.of(),
              Set.of(),
              Optional.empty(),
              new CaptureJob(session).health(new Lsn(0, 0)).stalled());
    } catch (SQLException e) {
      throw SqlServerErrors.explain(settings, e);
    }
  }

  private static SourceBacklog captured(
      SqlServerSession session, List<TableName> tables, SourceIdentity baseline, Lsn applied)
      throws SQLException {
    CaptureCatalog catalog = new SqlServerCatalog(session, tables).read();
    CaptureJob capture = new CaptureJob(session);
    boolean restored = RetentionCheck.isUnknown(applied, catalog, capture);
    Set<TableName> lost = new TreeSet<>();
    StringJoiner firstChanges = new StringJoiner(" UNION ALL ");
    for (int i = 0; i < tables.size(); i++) {
      Optional<CaptureInstance> instance =
          catalog.table(tables.get(i)).stream()
              .flatMap(table -> table.instances().stream())
              .filter(one -> one.holdsAfter(applied))
              .findFirst();
      if (restored
          || instance.isEmpty()
          || RetentionCheck.breach(tables.get(i), catalog, baseline, applied).isPresent()) {
        lost.add(tables.get(i));
      } else {
        // A literal, since a statement takes only 2,100 parameters.
        firstChanges.add(
            "SELECT "
                + i
                + ", MIN([__$start_lsn]) FROM "
                + instance.get().changeTable()
                + " WHERE [__$start_lsn] > 0x"
                + HexFormat.of().formatHex(applied.bytes()));
      }
    }
    Map<TableName, Duration> waiting = new HashMap<>();
    if (firstChanges.length() > 0) {
      var firsts =
          session.list(
              firstChanges.toString(),
              row -> Map.entry(tables.get(row.getInt(1)), Optional.ofNullable(row.getBytes(2))));
      LocalDateTime now = capture.now().toLocalDateTime();
      for (Map.Entry<TableName, Optional<byte[]>> first : firsts) {
        if (first.getValue().isPresent()) {
          Optional<SourceCommit> commit = capture.lastCommitUpTo(Lsn.of(first.getValue().get()));
          waiting.put(
              first.getKey(),
              commit.map(found -> Duration.between(found.time(), now)).orElse(Duration.ZERO));
        }
      }
    }
    SourceEvent.Health health = capture.health(applied);
    return new SourceBacklog(
        waiting,
        lost,
        Optional.of(health.retentionHeadroomMillis())
            .filter(millis -> millis >= 0)
            .map(Duration::ofMillis),
        health.stalled());
  }
}
