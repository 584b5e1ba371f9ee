package espelho.source.sqlserver;

import espelho.config.SqlServerSettings;
import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureInstance;
import espelho.connector.sqlserver.CaptureJob;
import espelho.connector.sqlserver.LsnArithmetic;
import espelho.connector.sqlserver.SourceCommit;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.source.SourceBacklog;
import espelho.source.sqlserver.reader.RetentionCheck;
import espelho.source.sqlserver.reader.SourceIdentity;
import java.sql.SQLException;
import java.time.Duration;
import java.time.LocalDateTime;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;

/** Measures the backlog in SQL Server's change tables, for {@code status} and {@code cutover}. */
final class ChangeTableBacklog {
  private ChangeTableBacklog() {}

  static SourceBacklog after(
      LogPositions applied,
      SqlServerSettings settings,
      List<TableName> tables,
      SourceIdentity baseline) {
    try (SqlServerSession session = new SqlServerSession(settings)) {
      return applied.byLog().get(Lsn.LOG) instanceof Lsn lsn
          ? captured(session, tables, baseline, lsn)
          : new SourceBacklog(
              Map.of(),
              Set.of(),
              Optional.empty(),
              new CaptureJob(session).health(LsnArithmetic.LOWEST).stalled());
    } catch (SQLException e) {
      throw SqlServerErrors.explain(settings, e);
    }
  }

  private static SourceBacklog captured(
      SqlServerSession session, List<TableName> tables, SourceIdentity baseline, Lsn applied)
      throws SQLException {
    CaptureCatalog catalog = new SqlServerCatalog(session, tables).readCaptured();
    CaptureJob capture = new CaptureJob(session);
    boolean restored = RetentionCheck.isUnknown(applied, catalog, capture);
    Set<TableName> lost = new TreeSet<>();
    StringJoiner firstChanges = new StringJoiner(" UNION ALL ");
    for (int i = 0; i < tables.size(); i++) {
      Optional<CaptureInstance> instance =
          catalog.instances(tables.get(i)).stream()
              .filter(one -> one.holdsAfter(applied))
              .findFirst();
      if (restored
          || instance.isEmpty()
          || RetentionCheck.findGap(tables.get(i), catalog, baseline, applied).isPresent()) {
        lost.add(tables.get(i));
      } else {
        // A literal, since a statement takes only 2,100 parameters.
        firstChanges.add(
            "SELECT %s, MIN([__$start_lsn]) FROM %s WHERE [__$start_lsn] > 0x%s"
                .formatted(
                    i, instance.get().changeTable(), HexFormat.of().formatHex(applied.bytes())));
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
