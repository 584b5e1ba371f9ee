package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.RowKey;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.ops.verify.RowDifference.Kind;
import espelho.query.store.QuarantineReader;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * One table's comparison. After the scan it rechecks the suspect keys to tell real differences from
 * lag, lists the first differences, and repairs them if asked.
 */
final class TableComparison {

  final ComparisonTable sourceTable;
  final ComparedColumns compared;
  final TableComparisonReport report;
  final PostgresSession session;
  final TargetRowReader target;
  private final InspectedPipeline inspected;
  private final LockedTables locked;
  private final ToolProgressListener listener;

  TableComparison(
      InspectedPipeline inspected,
      LockedTables locked,
      ComparisonSource source,
      TableComparisonReport report,
      ToolProgressListener listener)
      throws SQLException {
    this.inspected = inspected;
    this.locked = locked;
    this.report = report;
    this.listener = listener;
    CatalogTable table = locked.writer(report.source()).table();
    sourceTable = source.open(report.table, table, report);
    compared = ComparedColumns.of(report.table, table, sourceTable);
    session = inspected.session();
    target = new TargetRowReader(compared, session);
  }

  /** A new digester, for use by one thread. */
  SourceRowDigester newDigester() {
    return new SourceRowDigester(
        compared, sourceTable.lossChecks(compared.columns()), session, report::note);
  }

  /** Commits a repair only if the table is unchanged, still this pipeline's, and not sealed. */
  <T> T commit(PostgresSession.Work<T> work) throws SQLException {
    return locked.transaction(
        session,
        List.of(report.source()),
        () -> {
          T result = work.run();
          inspected.claims(List.of(report.table)).requireWritable();
          return result;
        });
  }

  /** Counts or repairs rows with a NULL key. The job never writes one, so there is no race. */
  void handleNullKeys(boolean repair) throws SQLException {
    long rows = target.countNullKeys();
    if (rows == 0) {
      return;
    }
    report.targetRows += rows;
    report.count(Kind.EXTRA, rows);
    report.note("Rows with a NULL in their key (" + rows + ") count as extra, and are not listed.");
    if (repair) {
      Optional<String> reason = sourceTable.reasonNotToRepair().or(sourceTable::reasonToKeepExtras);
      if (reason.isPresent()) {
        report.note(reason.get());
      } else {
        report.repaired += Math.min(rows, commit(target::deleteNullKeys));
      }
    }
  }

  void recheck(List<SuspectKey> suspects, TableVerifier.Options options) throws SQLException {
    List<SuspectKey> differing = confirm(suspects);
    differing.forEach(suspect -> report.count(suspect.kind(), 1));
    report.quarantined += countQuarantined(differing);
    list(differing.stream().limit(options.maxListed() - report.listed.size()).toList());
    if (options.repair() && !differing.isEmpty()) {
      new TableRepair(this, differing).run();
    }
  }

  private List<SuspectKey> confirm(List<SuspectKey> suspects) throws SQLException {
    List<RowDigest> now = target.lookUp(suspects);
    for (int i = 0; i < suspects.size(); i++) {
      SuspectKey suspect = suspects.get(i);
      suspect.target = now.get(i);
      suspect.matches = suspect.target.equals(suspect.source);
    }
    List<SuspectKey> open = suspects.stream().filter(suspect -> !suspect.matches).toList();
    if (!open.isEmpty()) {
      markQuarantined(open);
      sourceTable.recheck(SuspectKey.byKey(open), newDigester());
    }
    List<SuspectKey> pending =
        open.stream().filter(suspect -> !suspect.matches && suspect.pending).toList();
    report.pending += pending.size();
    report.pendingQuarantined += countQuarantined(pending);
    return open.stream()
        .filter(suspect -> !suspect.matches && !suspect.pending)
        .sorted(Comparator.comparing(suspect -> suspect.key))
        .toList();
  }

  /** Quarantine holds a source row back, so it explains neither an extra row nor an unfit one. */
  private void markQuarantined(List<SuspectKey> suspects) throws SQLException {
    QuarantineReader quarantine = sourceTable.quarantine().orElse(null);
    if (quarantine == null) {
      return;
    }
    List<SuspectKey> held =
        suspects.stream()
            .filter(it -> it.kind() == Kind.MISSING || it.kind() == Kind.DIFFERENT)
            .toList();
    try {
      target
          .quarantineReasons(held, quarantine)
          .forEach((index, reason) -> held.get(index).quarantineReason = reason);
    } catch (SQLException e) {
      if (!PostgresErrors.isDataError(e)) {
        throw e;
      }
      report.note(
          "The quarantine was not consulted, because a key in its row_data does not fit its column. Correct or delete that entry.");
    }
  }

  /** Counts those that are in quarantine, and notes the remedy if there are any. */
  private long countQuarantined(List<SuspectKey> suspects) {
    long rows = suspects.stream().filter(suspect -> suspect.quarantineReason != null).count();
    if (rows > 0) {
      noteQuarantineRemedy();
    }
    return rows;
  }

  void noteQuarantineRemedy() {
    report.note(
        "Rows in quarantine broke a quality rule. "
            + sourceTable.quarantine().orElseThrow().remedy());
  }

  private void list(List<SuspectKey> suspects) throws SQLException {
    if (suspects.isEmpty()) {
      return;
    }
    Map<SuspectKey, List<RowDigest>> wanted = new HashMap<>();
    SourceRowDigester digester = newDigester();
    readAgain(
        suspects.stream().filter(suspect -> suspect.kind() == Kind.DIFFERENT).toList(),
        (suspect, row) -> wanted.put(suspect, digester.ofColumns(row)));
    List<Map<String, String>> keys = target.formatKeys(suspects);
    for (int i = 0; i < suspects.size(); i++) {
      SuspectKey suspect = suspects.get(i);
      List<RowDigest> columns = wanted.get(suspect);
      List<String> differing =
          columns == null ? List.of() : target.differingColumns(suspect, columns);
      report.listed.add(
          new RowDifference(suspect.kind(), keys.get(i), differing, suspect.quarantineReason));
    }
  }

  /**
   * Passes on the source rows that are unchanged since the scan. It reads their whole key ranges
   * again, because an encoded key cannot always be converted back to the source's value.
   */
  void readAgain(List<SuspectKey> suspects, BiConsumer<SuspectKey, SourceRow> consumer) {
    Map<RowKey, SuspectKey> wanted = SuspectKey.byKey(suspects);
    SourceRowDigester digester = newDigester();
    BiConsumer<SuspectKey, SourceRow> ifUnchanged =
        (suspect, row) ->
            digester.add(
                row,
                digest -> {
                  if (digest.equals(suspect.source) && wanted.remove(suspect.key) != null) {
                    consumer.accept(suspect, row);
                  }
                });
    for (int part : suspects.stream().mapToInt(it -> it.part).distinct().sorted().toArray()) {
      listener.report(report.source() + ": reading the rows that differ");
      sourceTable.read(part, SuspectKey.rowsOf(wanted, ifUnchanged));
    }
    digester.flush();
  }
}
