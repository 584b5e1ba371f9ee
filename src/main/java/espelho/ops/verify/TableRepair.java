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
import java.sql.SQLException;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Mends one table's confirmed differences, beside a job that may be writing to it.
 *
 * <p>Each write first locks the job out of the table, which also waits for a commit under way. Only
 * then does it ask the source which of its keys have changed since they were read, and it leaves
 * those alone. The job can have applied nothing that the source does not report by then, and any
 * change that comes later is applied after this write, so the newer one always wins. A row lock
 * would not do: a missing row has none, and the job's delete of it leaves no trace in the target.
 */
final class TableRepair {

  /** Every hundred thousand rows may cost a reading of the whole table, so a reload is quicker. */
  private static final int MOST_ROWS = 1_000_000;

  private static final int WRITE_ROWS = 10_000;
  private static final int WRITE_BYTES = 16 << 20;

  /**
   * The job waits behind a repair, so the server ends one that waits this long for its lock or for
   * the source.
   */
  private static final String LONGEST_PAUSE = "30s";

  private record Mend(SuspectKey suspect, Change row) {}

  private final TableComparison comparison;
  private final ComparedColumns compared;
  private final TableReport report;
  private final PostgresSession session;
  private final RepairTransactions writes;
  private final List<SuspectKey> differing;
  private final Map<RowKey, SuspectKey> unmended;
  private final List<Mend> waiting = new ArrayList<>();
  private long waitingBytes;

  TableRepair(TableComparison comparison, RepairTransactions writes, List<SuspectKey> differing) {
    this.comparison = comparison;
    this.writes = writes;
    this.differing = differing;
    compared = comparison.compared();
    report = comparison.report();
    session = comparison.session();
    unmended = SuspectKey.byKey(differing);
  }

  /**
   * The differences for which the scanned row is the one to write. The report says why others are
   * not.
   */
  List<SuspectKey> mendable() {
    Optional<String> refusal = comparison.original().unrepairable();
    if (refusal.isPresent() || report.repaired() >= MOST_ROWS) {
      report.note(
          refusal.orElse("A repair stops after a million rows. Load the table again instead."));
      return List.of();
    }
    if (differing.stream().anyMatch(suspect -> suspect.rewritten)) {
      report.note(
          "Rows that differ although the job has just written them were not repaired. Look for a trigger, another writer or dead letters.");
    }
    if (differing.stream().anyMatch(suspect -> suspect.sourceRows > 1)) {
      report.note("Keys that have several source rows were not repaired.");
    }
    Optional<String> keepsExtras = comparison.original().keepsExtras();
    if (differing.stream().anyMatch(suspect -> suspect.kind() == RowDifference.Kind.EXTRA)) {
      keepsExtras.ifPresent(report::note);
    }
    return differing.stream()
        .filter(suspect -> keepsExtras.isEmpty() || suspect.kind() != RowDifference.Kind.EXTRA)
        .filter(
            suspect ->
                !suspect.rewritten
                    && !suspect.overtaken
                    && suspect.sourceRows <= 1
                    && suspect.kind() != RowDifference.Kind.UNFIT)
        .toList();
  }

  void delete(List<SuspectKey> extra) {
    RowShape key = compared.keys(List.of()).shape();
    for (int from = 0; from < extra.size(); from += WRITE_ROWS) {
      apply(
          extra.subList(from, Math.min(extra.size(), from + WRITE_ROWS)).stream()
              .map(
                  suspect ->
                      new Mend(
                          suspect,
                          new Change(
                              report.source(),
                              Op.DELETE,
                              suspect.key,
                              key,
                              suspect.keyTuple,
                              SourcePosition.SNAPSHOT,
                              0,
                              0,
                              0)))
              .toList());
    }
  }

  void write(SuspectKey suspect, SourceRow row) {
    waiting.add(new Mend(suspect, row.keyed()));
    waitingBytes += row.keyed().tuple().length;
    if (waiting.size() >= WRITE_ROWS || waitingBytes >= WRITE_BYTES) {
      flush();
    }
  }

  void finish() {
    flush();
    if (!unmended.isEmpty()) {
      comparison.original().markOvertaken(unmended);
    }
    report.countOvertaken(
        unmended.values().stream()
            .filter(suspect -> suspect.overtaken && !suspect.rewritten)
            .count());
  }

  private void flush() {
    if (!waiting.isEmpty()) {
      apply(waiting);
    }
    waiting.clear();
    waitingBytes = 0;
  }

  /**
   * A row that PostgreSQL rejects is found by halving, and does not keep the others from being
   * mended.
   */
  private void apply(List<Mend> mends) {
    try {
      // Catching up first leaves little to read while the job waits.
      comparison.original().markOvertaken(unmended);
      List<SuspectKey> mended = writes.commit(compared.binding(), () -> underLock(mends));
      mended.forEach(suspect -> unmended.remove(suspect.key));
      report.countRepaired(mended.size());
    } catch (SQLException e) {
      halve(mends, PostgresErrors.explain(e, "repairing " + report.target()));
    } catch (EspelhoException e) {
      halve(mends, e);
    }
  }

  private void halve(List<Mend> mends, EspelhoException failure) {
    if (failure.kind() != EspelhoException.Kind.BAD_RECORD) {
      throw failure;
    } else if (mends.size() == 1) {
      report.note(String.valueOf(failure.getMessage()));
    } else {
      apply(mends.subList(0, mends.size() / 2));
      apply(mends.subList(mends.size() / 2, mends.size()));
    }
  }

  private List<SuspectKey> underLock(List<Mend> mends) throws SQLException {
    session.execute(
        "set local lock_timeout = '%1$s'; set local idle_in_transaction_session_timeout = '%1$s'"
            .formatted(LONGEST_PAUSE));
    session.execute("lock table " + compared.table().only() + " in share row exclusive mode");
    comparison.original().markOvertaken(unmended);
    List<Mend> due = mends.stream().filter(mend -> !mend.suspect.overtaken).toList();
    if (due.isEmpty()) {
      return List.of();
    }
    new BisectingWriter(session, writer(), null).write(List.of(batch(due)));
    List<SuspectKey> written = due.stream().map(Mend::suspect).toList();
    List<RowDigest> now = comparison.target().lookUp(written);
    List<SuspectKey> mended =
        IntStream.range(0, written.size())
            .filter(i -> now.get(i).equals(written.get(i).source))
            .mapToObj(written::get)
            .toList();
    if (mended.size() < written.size()) {
      report.note(
          "Some rows still differ after being written. Look for a trigger that changes them.");
    }
    return mended;
  }

  private TableWriter writer() {
    return new TableWriter(
        compared.table(),
        compared.binding().key(),
        compared.deletesSoftly() ? TableMode.SOFT_DELETE : TableMode.UPSERT);
  }

  /** The rows are all deletes, or none is. */
  private Batch batch(List<Mend> mends) {
    boolean deletes = mends.get(0).row.op() == Op.DELETE;
    ModeColumnPrefix flags = new ModeColumnPrefix(TableMode.SOFT_DELETE, Clock.systemUTC());
    List<Change> rows =
        mends.stream()
            .map(Mend::row)
            .map(
                row ->
                    !compared.deletesSoftly()
                        ? row
                        : deletes
                            ? flags.inactive(row, SourcePosition.SNAPSHOT, 0)
                            : flags.active(row))
            .toList();
    BatchBuilder batch =
        new BatchBuilder(
            report.source(), deletes ? Batch.Kind.DELETE : Batch.Kind.UPSERT, rows.get(0).shape());
    rows.forEach(row -> batch.add(row.tuple(), SourcePosition.SNAPSHOT));
    return batch.build();
  }
}
