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
 * Rechecks one table's suspect keys to tell real differences from lag, lists the first differences,
 * and repairs them if asked.
 */
final class SuspectKeyRecheck {
  private final TableComparison comparison;
  private final TableReport report;
  private final TargetRowReader target;
  private final int maxListed;
  private final ProgressListener listener;

  SuspectKeyRecheck(TableComparison comparison, int maxListed, ProgressListener listener) {
    this.comparison = comparison;
    this.maxListed = maxListed;
    this.listener = listener;
    report = comparison.report();
    target = comparison.target();
  }

  void run(List<SuspectKey> suspects, @Nullable RepairTransactions repairs) throws SQLException {
    List<SuspectKey> differing = confirm(suspects);
    differing.forEach(suspect -> report.count(suspect.kind(), 1));
    list(differing.subList(0, Math.min(differing.size(), maxListed - report.listed().size())));
    if (repairs != null && !differing.isEmpty()) {
      TableRepair repair = new TableRepair(comparison, repairs, differing);
      List<SuspectKey> repairable = repair.repairable();
      // Deletes go first, since an extra row may hold a unique value that a missing one needs.
      repair.delete(
          repairable.stream()
              .filter(suspect -> suspect.kind() == RowDifference.Kind.EXTRA)
              .toList());
      readAgain(
          repairable.stream()
              .filter(suspect -> suspect.kind() != RowDifference.Kind.EXTRA)
              .toList(),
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
      comparison.sourceTable().recheck(SuspectKey.byKey(open), comparison.newDigester());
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
    SourceRowDigester digester = comparison.newDigester();
    readAgain(
        suspects.stream()
            .filter(suspect -> suspect.kind() == RowDifference.Kind.DIFFERENT)
            .toList(),
        (suspect, row) -> wanted.put(suspect, digester.ofColumns(row)));
    List<Map<String, String>> keys = target.formatKeys(suspects);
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
   * Passes on the source rows that are unchanged since the scan. It reads their whole key ranges
   * again, because an encoded key cannot always be converted back to the source's value.
   */
  private void readAgain(List<SuspectKey> suspects, BiConsumer<SuspectKey, SourceRow> consumer) {
    Map<RowKey, SuspectKey> wanted = SuspectKey.byKey(suspects);
    DigestBuffer buffer = new DigestBuffer(comparison.newDigester());
    for (int part :
        suspects.stream().mapToInt(suspect -> suspect.part).distinct().sorted().toArray()) {
      listener.report(report.source() + ": reading the rows that differ");
      comparison
          .sourceTable()
          .read(
              part,
              row -> {
                SuspectKey suspect = row.change() == null ? null : wanted.get(row.change().key());
                if (suspect != null) {
                  buffer.add(
                      row,
                      (same, digest) -> {
                        if (digest.equals(suspect.source) && wanted.remove(suspect.key) != null) {
                          consumer.accept(suspect, same);
                        }
                      });
                }
              });
    }
    buffer.flush();
  }
}
