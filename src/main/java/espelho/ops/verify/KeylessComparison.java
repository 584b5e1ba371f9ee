package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.ops.verify.RowDifference.Kind;
import espelho.query.store.QuarantineReader;
import espelho.report.PluralFormat;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Compares a table without a key as a multiset of rows. If the first scan finds differences, both
 * sides are scanned again. A difference is confirmed if the source has the row as often as before,
 * and the target still has another number of it.
 */
final class KeylessComparison {
  /**
   * How often one row is in each place. The source was read twice: {@code before} and {@code now}.
   */
  private record Copies(
      long before, long now, long held, long quarantined, long beyondMark, long outsideWindow) {}

  private final TableComparison comparison;
  private final TableComparisonReport report;
  private final ComparisonSource source;
  private final DigestCounts counts;
  private final KeylessRepair repair;
  private long keptRows;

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
        DigestSpool quarantined = new DigestSpool();
        DigestSpool beyondMark = new DigestSpool();
        DigestSpool outsideWindow = new DigestSpool()) {
      try (DigestScan scan = scanner.get()) {
        findSuspects(scan, suspects, firstRead);
      }
      if (keptRows > 0) {
        report.note(
            "The target keeps %s that the source no longer has, as mode append does."
                .formatted(PluralFormat.count(keptRows, "row")));
      }
      if (suspects.count() == 0) {
        return;
      }
      source.awaitTargetCaughtUp();
      comparison.sourceTable.beginRecheck();
      readQuarantine(quarantined);
      readUnloaded(beyondMark, outsideWindow);
      try (DigestScan scan = scanner.get()) {
        counts.forEach(
            List.of(
                suspects,
                firstRead,
                scan.source,
                scan.target,
                quarantined,
                beyondMark,
                outsideWindow),
            (digest, in) -> {
              if (in[0] > 0) {
                confirm(digest, new Copies(in[1], in[2], in[3], in[4], in[5], in[6]));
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
          if (in[0] == 0 && comparison.sourceTable.keepsDeletedRows()) {
            keptRows += in[1];
          } else if (in[0] != in[1]) {
            DigestSpool.Entry entry = DigestSpool.Entry.keyless(digest);
            suspects.add(entry);
            for (long copy = 0; copy < in[0]; copy++) {
              firstRead.add(entry);
            }
          }
        });
  }

  private void confirm(RowDigest digest, Copies copies) {
    long lacking = copies.now - copies.held;
    if (copies.held == copies.before || lacking == 0) {
      return;
    }
    if (lacking > 0 && lacking <= copies.outsideWindow) {
      report.outsideWindow += lacking;
    } else if (copies.before != copies.now || (lacking > 0 && lacking <= copies.beyondMark)) {
      report.pending += Math.abs(lacking);
    } else if (digest.equals(RowDigest.REJECTED)) {
      report.count(Kind.UNFIT, copies.now);
    } else {
      report.count(lacking > 0 ? Kind.MISSING : Kind.EXTRA, Math.abs(lacking));
      report.quarantined += Math.min(copies.quarantined, Math.max(0, lacking));
      repair.add(digest, copies.now, lacking > 0);
    }
  }

  private void readUnloaded(DigestSpool beyondMark, DigestSpool outsideWindow) {
    SourceRowDigester digester = comparison.newDigester();
    Function<DigestSpool, Consumer<SourceRow>> into =
        spool -> row -> digester.add(row, digest -> spool.add(DigestSpool.Entry.keyless(digest)));
    comparison.sourceTable.readUnloaded(into.apply(beyondMark), into.apply(outsideWindow));
    digester.flush();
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
