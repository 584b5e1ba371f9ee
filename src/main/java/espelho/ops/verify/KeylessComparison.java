package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.ops.verify.RowDifference.Kind;
import espelho.query.store.QuarantineReader;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/**
 * Compares a table without a key as a multiset of rows. If the first scan finds differences, both
 * sides are scanned again. A difference is confirmed if the source has the row as often as before,
 * and the target still has another number of it.
 */
final class KeylessComparison {
  private final TableComparison comparison;
  private final TableComparisonReport report;
  private final ComparisonSource source;
  private final DigestCounts counts;
  private final KeylessRepair repair;

  KeylessComparison(TableComparison comparison, ComparisonSource source, long memoryBytes) {
    this.comparison = comparison;
    this.source = source;
    report = comparison.report;
    counts = new DigestCounts(memoryBytes);
    repair = new KeylessRepair(comparison);
  }

  /** {@code scanner} scans both sides anew at each call. */
  void run(Supplier<DigestScan> scanner, boolean repairs) throws SQLException {
    try (DigestSpool suspects = new DigestSpool();
        DigestSpool firstRead = new DigestSpool();
        DigestSpool quarantined = new DigestSpool()) {
      try (DigestScan scan = scanner.get()) {
        findSuspects(scan, suspects, firstRead);
      }
      if (suspects.count() == 0) {
        return;
      }
      source.awaitTargetCaughtUp();
      comparison.sourceTable.beginRecheck();
      readQuarantine(quarantined);
      try (DigestScan scan = scanner.get()) {
        counts.forEach(
            List.of(suspects, firstRead, scan.source, scan.target, quarantined),
            (digest, in) -> {
              if (in[0] > 0) {
                confirm(digest, in[1], in[2], in[3], in[4]);
              }
            });
      }
    }
    if (report.differences() > 0) {
      noteDifferences();
    }
    comparison.sourceTable.endRecheck(report.differences() > report.quarantined);
    if (repairs && report.differences() > 0) {
      repair.run();
    }
  }

  /** Keeps each digest whose counts differ, and the source's copies of it. */
  private void findSuspects(DigestScan scan, DigestSpool suspects, DigestSpool firstRead) {
    counts.forEach(
        List.of(scan.source, scan.target),
        (digest, in) -> {
          if (in[0] != in[1]) {
            DigestSpool.Entry entry = DigestSpool.Entry.keyless(digest);
            suspects.add(entry);
            for (long copy = 0; copy < in[0]; copy++) {
              firstRead.add(entry);
            }
          }
        });
  }

  private void confirm(RowDigest digest, long before, long now, long held, long quarantined) {
    if (held == before || held == now) {
      return;
    }
    if (before != now) {
      report.pending += Math.abs(now - held);
    } else if (digest.equals(RowDigest.REJECTED)) {
      report.count(Kind.UNFIT, now);
    } else {
      report.count(now > held ? Kind.MISSING : Kind.EXTRA, Math.abs(now - held));
      report.quarantined += Math.min(quarantined, Math.max(0, now - held));
      repair.add(digest, now, now > held);
    }
  }

  private void readQuarantine(DigestSpool digests) throws SQLException {
    QuarantineReader quarantine = comparison.sourceTable.quarantine().orElse(null);
    if (quarantine == null) {
      return;
    }
    try {
      new KeylessRowReader(comparison.compared, comparison.session)
          .scanQuarantine(quarantine, digests::add);
    } catch (SQLException e) {
      if (!PostgresErrors.isDataError(e)) {
        throw e;
      }
      report.note(
          "The quarantine was not consulted, because a value in its row_data does not fit its column. Correct or delete that entry.");
    }
  }

  private void noteDifferences() {
    report.note(
        String.format(
            Locale.ROOT,
            "%,d missing, %,d extra. Without a key, rows are counted but not listed, and a changed row is one of each.",
            report.found.getOrDefault(Kind.MISSING, 0L),
            report.found.getOrDefault(Kind.EXTRA, 0L)));
    if (report.quarantined > 0) {
      comparison.noteQuarantineRemedy();
    }
  }
}
