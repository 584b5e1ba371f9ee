package espelho.ops.verify;

import espelho.buffer.ModeColumnPrefix;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.BisectingWriter;
import espelho.connector.postgres.write.TableWriter;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.SourcePosition;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.ops.verify.RowDifference.Kind;
import java.sql.SQLException;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Repairs one table's confirmed differences while the job may be writing to it.
 *
 * <p>Each write first locks the job out of the table, which also waits for a commit in progress.
 * Only then does it ask the source which of its keys have changed since they were read, and it
 * skips those. The job can have applied nothing that the source does not report by then, and any
 * later change is applied after this write, so the newer one always wins. A row lock would not do:
 * a missing row has none, and the job's delete of it leaves no trace in the target.
 */
final class TableRepair {

  /** Each 100,000 rows may cost a read of the whole table, so beyond this a reload is quicker. */
  private static final int MAX_ROWS = 1_000_000;

  private static final int WRITE_ROWS = 10_000;
  private static final int WRITE_BYTES = 16 << 20;

  /** The job waits behind a repair, so its waits for the lock and the source have this limit. */
  private static final String LOCK_TIMEOUT = "30s";

  private record RowFix(SuspectKey suspect, Change row) {}

  private final TableComparison comparison;
  private final ComparedColumns compared;
  private final TableComparisonReport report;
  private final PostgresSession session;
  private final List<SuspectKey> differing;
  private final Map<RowKey, SuspectKey> unrepaired;
  private final List<RowFix> waiting = new ArrayList<>();
  private long waitingBytes;

  TableRepair(TableComparison comparison, List<SuspectKey> differing) {
    this.comparison = comparison;
    this.differing = differing;
    compared = comparison.compared;
    report = comparison.report;
    session = comparison.session;
    unrepaired = SuspectKey.byKey(differing);
  }

  void run() {
    Map<Boolean, List<SuspectKey>> byIsExtra =
        repairable().stream().collect(Collectors.partitioningBy(it -> it.kind() == Kind.EXTRA));
    // Deletes go first, since an extra row may hold a unique value that a missing one needs.
    delete(byIsExtra.getOrDefault(true, List.of()));
    comparison.readAgain(byIsExtra.getOrDefault(false, List.of()), this::write);
    flush();
    if (!unrepaired.isEmpty()) {
      comparison.sourceTable.flagSuperseded(unrepaired);
    }
    report.superseded +=
        unrepaired.values().stream().filter(it -> it.superseded && !it.rewritten).count();
  }

  /** The differences that the scanned source row can repair. Notes why the others are left. */
  private List<SuspectKey> repairable() {
    Optional<String> reason = comparison.sourceTable.reasonNotToRepair();
    if (reason.isPresent() || report.repaired >= MAX_ROWS) {
      report.note(
          reason.orElse("A repair stops after a million rows. Load the table again instead."));
      return List.of();
    }
    if (differing.stream().anyMatch(suspect -> suspect.rewritten)) {
      report.note(
          "Rows that differ although the job has just written them were not repaired. Look for a trigger, another writer or dead letters.");
    }
    if (differing.stream().anyMatch(suspect -> suspect.sourceRows > 1)) {
      report.note("Keys that have several source rows were not repaired.");
    }
    Optional<String> keepsExtras = comparison.sourceTable.reasonToKeepExtras();
    if (differing.stream().anyMatch(suspect -> suspect.kind() == Kind.EXTRA)) {
      keepsExtras.ifPresent(report::note);
    }
    return differing.stream()
        .filter(suspect -> keepsExtras.isEmpty() || suspect.kind() != Kind.EXTRA)
        .filter(suspect -> !suspect.rewritten && !suspect.superseded)
        .filter(suspect -> suspect.sourceRows <= 1 && suspect.kind() != Kind.UNFIT)
        .toList();
  }

  private void delete(List<SuspectKey> extra) {
    TableName table = report.source();
    RowShape key = compared.keys(List.of()).shape();
    for (int from = 0; from < extra.size(); from += WRITE_ROWS) {
      List<RowFix> fixes = new ArrayList<>();
      for (SuspectKey it : extra.subList(from, Math.min(extra.size(), from + WRITE_ROWS))) {
        Change row =
            new Change(
                table, Op.DELETE, it.key, key, it.keyTuple, SourcePosition.SNAPSHOT, 0, 0, 0);
        fixes.add(new RowFix(it, row));
      }
      apply(fixes);
    }
  }

  private void write(SuspectKey suspect, SourceRow row) {
    waiting.add(new RowFix(suspect, row.requireChange()));
    waitingBytes += row.requireChange().tuple().length;
    if (waiting.size() >= WRITE_ROWS || waitingBytes >= WRITE_BYTES) {
      flush();
    }
  }

  private void flush() {
    if (!waiting.isEmpty()) {
      apply(waiting);
    }
    waiting.clear();
    waitingBytes = 0;
  }

  /** Writes the repairs. Bisection isolates a row that PostgreSQL rejects from the others. */
  private void apply(List<RowFix> fixes) {
    try {
      // Reading the changes so far before locking leaves little to read while the job waits.
      comparison.sourceTable.flagSuperseded(unrepaired);
      List<SuspectKey> repaired = comparison.commit(() -> writeUnderLock(fixes));
      repaired.forEach(suspect -> unrepaired.remove(suspect.key));
      report.repaired += repaired.size();
    } catch (SQLException e) {
      bisect(fixes, PostgresErrors.explain(e, "repairing " + report.target()));
    } catch (EspelhoException e) {
      bisect(fixes, e);
    }
  }

  private void bisect(List<RowFix> fixes, EspelhoException failure) {
    if (failure.kind() != EspelhoException.Kind.BAD_RECORD) {
      throw failure;
    } else if (fixes.size() == 1) {
      report.note(String.valueOf(failure.getMessage()));
    } else {
      apply(fixes.subList(0, fixes.size() / 2));
      apply(fixes.subList(fixes.size() / 2, fixes.size()));
    }
  }

  /** Lasts until the caller's transaction ends. */
  static void lockOutJob(TableComparison comparison) throws SQLException {
    comparison.session.execute(
        "set local lock_timeout = '%1$s'; set local idle_in_transaction_session_timeout = '%1$s'"
            .formatted(LOCK_TIMEOUT));
    comparison.session.execute(
        "lock table " + comparison.compared.table().only() + " in share row exclusive mode");
  }

  private List<SuspectKey> writeUnderLock(List<RowFix> fixes) throws SQLException {
    lockOutJob(comparison);
    comparison.sourceTable.flagSuperseded(unrepaired);
    List<RowFix> due = fixes.stream().filter(fix -> !fix.suspect.superseded).toList();
    if (due.isEmpty()) {
      return List.of();
    }
    TableMode mode = compared.deletesSoftly() ? TableMode.SOFT_DELETE : TableMode.UPSERT;
    TableWriter writer = new TableWriter(compared.table(), compared.binding().key(), mode);
    new BisectingWriter(session, writer, null).write(List.of(batch(due)));
    List<SuspectKey> written = due.stream().map(RowFix::suspect).toList();
    List<RowDigest> now = comparison.target.lookUp(written);
    List<SuspectKey> repaired =
        IntStream.range(0, written.size())
            .filter(i -> now.get(i).equals(written.get(i).source))
            .mapToObj(written::get)
            .toList();
    if (repaired.size() < written.size()) {
      report.note(
          "Some rows still differ after being written. Look for a trigger that changes them.");
    }
    return repaired;
  }

  /** The rows must be all deletes or all upserts. */
  private Batch batch(List<RowFix> fixes) {
    boolean deletes = fixes.get(0).row.op() == Op.DELETE;
    List<Change> rows = new ArrayList<>(fixes.stream().map(RowFix::row).toList());
    if (compared.deletesSoftly()) {
      ModeColumnPrefix flags = new ModeColumnPrefix(TableMode.SOFT_DELETE, Clock.systemUTC());
      rows.replaceAll(
          row -> deletes ? flags.inactive(row, SourcePosition.SNAPSHOT, 0) : flags.active(row));
    }
    BatchBuilder batch =
        new BatchBuilder(
            report.source(), deletes ? Batch.Kind.DELETE : Batch.Kind.UPSERT, rows.get(0).shape());
    rows.forEach(row -> batch.add(row.tuple(), SourcePosition.SNAPSHOT));
    return batch.build();
  }
}
