package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.KeylessErrors;
import espelho.connector.postgres.write.RowImage;
import espelho.connector.postgres.write.TableWriter;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.EspelhoException;
import espelho.model.SourcePosition;
import espelho.model.TableMode;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Gives each differing row of a table without a key the number of copies that the source has. It is
 * one transaction, which counts the target's copies again while runs are locked out.
 */
final class KeylessRepair {
  /** A run does the same without these limits on memory. */
  private static final int MAX_ROWS = 100_000;

  private static final int MAX_BYTES = 64 << 20;

  private static final String COPIES =
      """
      with copies as (
        select t.tableoid as relation, t.ctid as place, w.*, pg_catalog.row_number() over (partition by w.digest order by t.ctid) as copy
        from %1$s t join (select pg_catalog.decode(pg_catalog.unnest(?::pg_catalog.text[]), 'hex') as digest,
          pg_catalog.unnest(?::pg_catalog.int8[]) as wanted) w on w.digest = pg_catalog.substr(%2$s, 1, %3$s))
      """;

  private static final String DELETE_EXTRAS =
      "delete from %s t where (t.tableoid, t.ctid) in (select relation, place from copies where copy > wanted)";

  private static final String COUNT = "select digest, pg_catalog.count(*) from copies group by 1";

  private final TableComparison comparison;
  private final ComparedColumns compared;
  private final TableComparisonReport report;
  private final PostgresSession session;
  private final Map<RowDigest, Long> wanted = new HashMap<>();
  private final Set<RowDigest> missing = new HashSet<>();
  private final Map<RowDigest, byte[]> tuples = new HashMap<>();
  private long bytes;

  KeylessRepair(TableComparison comparison) {
    this.comparison = comparison;
    compared = comparison.compared;
    report = comparison.report;
    session = comparison.session;
  }

  /** Notes a confirmed difference: the source has this many copies of the row. */
  void add(RowDigest digest, long copies, boolean isMissing) {
    if (wanted.size() <= MAX_ROWS) {
      wanted.put(digest, copies);
      if (isMissing) {
        missing.add(digest);
      }
    }
  }

  void run() {
    Optional<String> reason = comparison.sourceTable.reasonNotToRepair();
    if (reason.isPresent()) {
      report.note(reason.get());
      return;
    }
    if (report.found.containsKey(RowDifference.Kind.UNFIT)) {
      report.note(
          "It was not repaired, because an extra row may be the last version of an unfit one. Correct the value or the column's type.");
      return;
    }
    try {
      requireWithinLimits();
      readMissingRows();
      PostgresSession.Action write = this::writeUnderLock;
      comparison.commit(write.asWork());
      report.repaired = report.differences();
    } catch (SQLException e) {
      noteRejection(
          KeylessErrors.explain(e, compared.table())
              .orElseGet(() -> PostgresErrors.explain(e, "repairing " + report.target())));
    } catch (EspelhoException e) {
      noteRejection(e);
    }
  }

  private void noteRejection(EspelhoException failure) {
    if (failure.kind() != EspelhoException.Kind.BAD_RECORD) {
      throw failure;
    }
    report.note(String.valueOf(failure.getMessage()));
  }

  private void requireWithinLimits() {
    if (report.differences() > MAX_ROWS || bytes > MAX_BYTES) {
      throw new InconclusiveException(
          "Without a key, a repair is limited to 100,000 rows and 64 MiB. Run the pipeline instead, which mends them all.");
    }
  }

  private void readMissingRows() {
    SourceRowDigester digester = comparison.newDigester();
    for (int part = 0; part < comparison.sourceTable.rangeCount() && !missing.isEmpty(); part++) {
      comparison.sourceTable.read(part, row -> digester.add(row, digest -> keep(digest, row)));
    }
    digester.flush();
    if (!missing.isEmpty()) {
      throw new InconclusiveException(
          "The source changed during the repair, which therefore stopped. Run the pipeline, or verify again.");
    }
  }

  private void keep(RowDigest digest, SourceRow row) {
    if (missing.remove(digest)) {
      byte[] tuple = row.requireChange().tuple();
      tuples.put(digest, tuple);
      bytes += tuple.length * wanted.getOrDefault(digest, 0L);
      requireWithinLimits();
    }
  }

  private void writeUnderLock() throws SQLException {
    TableRepair.lockOutJob(comparison);
    comparison.sourceTable.flagSuperseded(Map.of());
    session.execute(copies() + DELETE_EXTRAS.formatted(compared.table().only()), parameters());
    Map<RowDigest, Long> held = countCopies();
    BatchBuilder rows = new BatchBuilder(report.source(), Batch.Kind.LOAD, compared.shape());

    for (Map.Entry<RowDigest, byte[]> row : tuples.entrySet()) {
      long lacking = wanted.getOrDefault(row.getKey(), 0L) - held.getOrDefault(row.getKey(), 0L);
      for (; lacking > 0; lacking--) {
        rows.add(row.getValue(), SourcePosition.SNAPSHOT);
      }
    }
    if (!tuples.isEmpty()) {
      new TableWriter(compared.table(), List.of(), TableMode.UPSERT).insert(session, rows.build());
    }
    Map<RowDigest, Long> now = tuples.isEmpty() ? held : countCopies();
    if (!wanted.entrySet().stream()
        .allMatch(row -> row.getValue().equals(now.getOrDefault(row.getKey(), 0L)))) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "It was not repaired, because rows still differed after being written. Look for a trigger that changes or skips them.");
    }
  }

  private Map<RowDigest, Long> countCopies() throws SQLException {
    return session.queryMap(
        copies() + COUNT,
        row -> RowDigest.of(row.getBytes(1)),
        row -> row.getLong(2),
        parameters());
  }

  private String copies() {
    return COPIES.formatted(
        compared.table().only(), RowImage.digest(compared.columns(), "t."), RowDigest.BYTES);
  }

  private Object[] parameters() {
    return new Object[] {
      wanted.keySet().stream().map(RowDigest::hex).toArray(String[]::new),
      wanted.values().stream().mapToLong(Long::longValue).toArray()
    };
  }
}
