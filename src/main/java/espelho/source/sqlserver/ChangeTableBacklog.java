package espelho.source.sqlserver;

import static espelho.connector.sqlserver.ResultType.BYTES;
import static espelho.connector.sqlserver.ResultType.INTEGER;

import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureInstance;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.LsnArithmetic;
import espelho.connector.sqlserver.RowFilter;
import espelho.connector.sqlserver.SecondaryLag;
import espelho.connector.sqlserver.SourceCommit;
import espelho.connector.sqlserver.SourceStatement;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SwitchHistory;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.function.Function;

/** Measures the backlog in SQL Server's change tables, for {@code status} and {@code cutover}. */
final class ChangeTableBacklog {
  private static final SourceStatement OLDEST_UNREAD =
      SourceStatement.of("oldest unread changes", INTEGER, BYTES);

  private ChangeTableBacklog() {}

  static SourceBacklog duringLoad(SqlServerSession session) throws SQLException {
    CaptureJobMonitor capture = new CaptureJobMonitor(session);
    return unmeasured(stall(capture, capture.health(LsnArithmetic.LOWEST)));
  }

  /** Changes outside a table's filter are no backlog, since the target will never get them. */
  static SourceBacklog after(
      Lsn applied,
      SqlServerSession session,
      List<TableName> tables,
      SourceIdentity baseline,
      Function<TableName, Optional<String>> filters)
      throws SQLException {
    CaptureJobMonitor capture = new CaptureJobMonitor(session);
    if (new SecondaryLag(capture).isBehind(applied)) {
      return unmeasured(Optional.of(SecondaryLag.behind(applied).toString()));
    }
    CaptureCatalog catalog = new SqlServerCatalog(session, tables).readCaptured();
    SwitchHistory switches = SwitchHistory.read(session);
    boolean restored = RetentionCheck.isUnknown(applied, catalog, capture);
    Set<TableName> lost = new TreeSet<>();
    Map<SourceStatement, StringJoiner> queries = new LinkedHashMap<>();
    for (int i = 0; i < tables.size(); i++) {
      List<CaptureInstance> instances =
          catalog.instances(tables.get(i)).stream().filter(one -> one.holdsAfter(applied)).toList();
      if (restored
          || instances.isEmpty()
          || RetentionCheck.findGap(tables.get(i), catalog, baseline, applied).isPresent()
          || RetentionCheck.findSwitch(tables.get(i), catalog, baseline, applied, switches)
              .isPresent()) {
        lost.add(tables.get(i));
      } else {
        RowFilter filter =
            RowFilter.of(
                filters.apply(tables.get(i)).orElse(null),
                catalog.table(tables.get(i)).orElseThrow());
        String sql =
            "SELECT %s, MIN([__$start_lsn]) FROM %s"
                .formatted(i, unread(applied, instances, filter));
        // Each filter has its own statement, so that an error can name it.
        queries
            .computeIfAbsent(filter.in(OLDEST_UNREAD), any -> new StringJoiner(" UNION ALL "))
            .add(sql);
      }
    }
    Map<TableName, Duration> waiting = new HashMap<>();
    if (!queries.isEmpty()) {
      Map<TableName, byte[]> firsts = new HashMap<>();
      for (Map.Entry<SourceStatement, StringJoiner> query : queries.entrySet()) {
        session.forEach(
            query.getKey(),
            query.getValue().toString(),
            row -> firsts.put(tables.get(row.getInt(1)), row.getBytes(2)));
      }
      LocalDateTime now = capture.now().toLocalDateTime();
      for (TableName table : tables) {
        byte[] first = firsts.get(table);
        if (first != null) {
          Optional<SourceCommit> commit = capture.lastCommitUpTo(Lsn.of(first));
          waiting.put(table, Duration.between(commit.map(SourceCommit::time).orElse(now), now));
        }
      }
    }
    SourceEvent.Health health = capture.health(applied);
    long millis = health.retentionHeadroomMillis();
    Optional<Duration> headroom =
        millis < 0 ? Optional.empty() : Optional.of(Duration.ofMillis(millis));
    return new SourceBacklog(waiting, lost, headroom, stall(capture, health), caveat(capture));
  }

  /** All changes count if the filter can no longer be evaluated, which stops the job. */
  private static String unread(Lsn applied, List<CaptureInstance> instances, RowFilter filter) {
    // A literal, since a statement takes only 2,100 parameters.
    String range = "[__$start_lsn] > 0x" + HexFormat.of().formatHex(applied.bytes());
    Optional<CaptureInstance> filterable =
        instances.stream()
            .filter(
                one ->
                    filter.refusal().isEmpty() && filter.columns().stream().allMatch(one::captures))
            .findFirst();
    return (filterable.isPresent() ? filter : RowFilter.NONE)
        .changeRows(
            filterable.orElse(instances.get(0)).changeTable(), List.of("[__$start_lsn]"), range);
  }

  private static SourceBacklog unmeasured(Optional<String> stall) {
    return new SourceBacklog(Map.of(), Set.of(), Optional.empty(), stall, Optional.empty());
  }

  private static Optional<String> stall(CaptureJobMonitor capture, SourceEvent.Health health)
      throws SQLException {
    return health.stalled() ? Optional.of(capture.explainStall().toString()) : Optional.empty();
  }

  private static Optional<String> caveat(CaptureJobMonitor capture) throws SQLException {
    if (!capture.server().isSecondary()) {
      return Optional.empty();
    }
    String text =
        "The source is a readable secondary, and the lag leaves out what it has yet to receive. Its"
            + " newest captured entry is %d s old.";
    return capture.lastEntryAge().map(age -> text.formatted(Math.max(0, age.toSeconds())));
  }
}
