package espelho.ops.verify;

import espelho.model.RowKey;
import espelho.ops.ProgressListener;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Tells one table's real differences from lag, lists the first of them, and has them mended if
 * asked.
 */
final class SuspectKeyRecheck {
  private final TableComparison comparison;
  private final TableReport report;
  private final TargetRowReader target;
  private final int mostListed;
  private final ProgressListener listener;

  SuspectKeyRecheck(TableComparison comparison, int mostListed, ProgressListener listener) {
    this.comparison = comparison;
    this.mostListed = mostListed;
    this.listener = listener;
    report = comparison.report();
    target = comparison.target();
  }

  void run(List<SuspectKey> suspects, @Nullable RepairTransactions repairing) throws SQLException {
    List<SuspectKey> differing = confirm(suspects);
    differing.forEach(suspect -> report.count(suspect.kind(), 1));
    list(differing.subList(0, Math.min(differing.size(), mostListed - report.listed().size())));
    if (repairing != null && !differing.isEmpty()) {
      TableRepair repair = new TableRepair(comparison, repairing, differing);
      List<SuspectKey> mendable = repair.mendable();
      // Deletes go first, since an extra row may hold a unique value that a missing one needs.
      repair.delete(
          mendable.stream().filter(suspect -> suspect.kind() == RowDifference.Kind.EXTRA).toList());
      readAgain(
          mendable.stream().filter(suspect -> suspect.kind() != RowDifference.Kind.EXTRA).toList(),
          repair::write);
      repair.finish();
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
      comparison.original().recheck(SuspectKey.byKey(open), comparison.digests());
    }
    report.countPending(
        open.stream().filter(suspect -> !suspect.matches && suspect.pending).count());
    return open.stream()
        .filter(suspect -> !suspect.matches && !suspect.pending)
        .sorted(Comparator.comparing(suspect -> suspect.key))
        .toList();
  }

  private void list(List<SuspectKey> suspects) throws SQLException {
    if (suspects.isEmpty()) {
      return;
    }
    Map<SuspectKey, List<RowDigest>> wanted = new HashMap<>();
    SourceRowDigester digests = comparison.digests();
    readAgain(
        suspects.stream()
            .filter(suspect -> suspect.kind() == RowDifference.Kind.DIFFERENT)
            .toList(),
        (suspect, row) -> wanted.put(suspect, digests.ofColumns(row)));
    List<Map<String, String>> keys = target.print(suspects);
    for (int i = 0; i < suspects.size(); i++) {
      SuspectKey suspect = suspects.get(i);
      List<RowDigest> columns = wanted.get(suspect);
      report.list(
          new RowDifference(
              suspect.kind(),
              keys.get(i),
              columns == null ? List.of() : target.differingColumns(suspect, columns)));
    }
  }

  /**
   * Hands over the source rows that are still as they were scanned. They are found by reading their
   * ranges again: a key cannot always be turned back into the source's own value.
   */
  private void readAgain(List<SuspectKey> suspects, BiConsumer<SuspectKey, SourceRow> taker) {
    Map<RowKey, SuspectKey> wanted = SuspectKey.byKey(suspects);
    DigestBuffer buffer = new DigestBuffer(comparison.digests());
    for (int part :
        suspects.stream().mapToInt(suspect -> suspect.part).distinct().sorted().toArray()) {
      listener.progress(report.source() + ": reading the rows that differ");
      comparison
          .original()
          .read(
              part,
              row -> {
                SuspectKey suspect = row.change() == null ? null : wanted.get(row.change().key());
                if (suspect != null) {
                  buffer.add(
                      row,
                      (same, digest) -> {
                        if (digest.equals(suspect.source) && wanted.remove(suspect.key) != null) {
                          taker.accept(suspect, same);
                        }
                      });
                }
              });
    }
    buffer.flush();
  }
}
