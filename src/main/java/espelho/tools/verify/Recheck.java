package espelho.tools.verify;

import espelho.model.Key;
import espelho.tools.Observer;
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
final class Recheck {
  private final Comparison comparison;
  private final TableReport report;
  private final TargetRows target;
  private final int mostListed;
  private final Observer observer;

  Recheck(Comparison comparison, int mostListed, Observer observer) {
    this.comparison = comparison;
    this.mostListed = mostListed;
    this.observer = observer;
    report = comparison.report();
    target = comparison.target();
  }

  void run(List<Suspect> suspects, @Nullable RepairWrites repairing) throws SQLException {
    List<Suspect> differing = confirm(suspects);
    differing.forEach(suspect -> report.count(suspect.kind(), 1));
    list(differing.subList(0, Math.min(differing.size(), mostListed - report.listed().size())));
    if (repairing != null && !differing.isEmpty()) {
      Repair repair = new Repair(comparison, repairing, differing);
      List<Suspect> mendable = repair.mendable();
      // Deletes go first, since an extra row may hold a unique value that a missing one needs.
      repair.delete(
          mendable.stream().filter(suspect -> suspect.kind() == Difference.Kind.EXTRA).toList());
      readAgain(
          mendable.stream().filter(suspect -> suspect.kind() != Difference.Kind.EXTRA).toList(),
          repair::write);
      repair.finish();
    }
  }

  private List<Suspect> confirm(List<Suspect> suspects) throws SQLException {
    List<Digest> now = target.lookUp(suspects);
    for (int i = 0; i < suspects.size(); i++) {
      Suspect suspect = suspects.get(i);
      suspect.target = now.get(i);
      suspect.matches = suspect.target.equals(suspect.source);
    }
    List<Suspect> open = suspects.stream().filter(suspect -> !suspect.matches).toList();
    if (!open.isEmpty()) {
      comparison.original().recheck(Suspect.byKey(open), comparison.digests());
    }
    report.countPending(
        open.stream().filter(suspect -> !suspect.matches && suspect.pending).count());
    return open.stream()
        .filter(suspect -> !suspect.matches && !suspect.pending)
        .sorted(Comparator.comparing(suspect -> suspect.key))
        .toList();
  }

  private void list(List<Suspect> suspects) throws SQLException {
    if (suspects.isEmpty()) {
      return;
    }
    Map<Suspect, List<Digest>> wanted = new HashMap<>();
    Digests digests = comparison.digests();
    readAgain(
        suspects.stream().filter(suspect -> suspect.kind() == Difference.Kind.DIFFERENT).toList(),
        (suspect, row) -> wanted.put(suspect, digests.ofColumns(row)));
    List<Map<String, String>> keys = target.print(suspects);
    for (int i = 0; i < suspects.size(); i++) {
      Suspect suspect = suspects.get(i);
      List<Digest> columns = wanted.get(suspect);
      report.list(
          new Difference(
              suspect.kind(),
              keys.get(i),
              columns == null ? List.of() : target.differingColumns(suspect, columns)));
    }
  }

  /**
   * Hands over the source rows that are still as they were scanned. They are found by reading their
   * ranges again: a key cannot always be turned back into the source's own value.
   */
  private void readAgain(List<Suspect> suspects, BiConsumer<Suspect, SourceRow> taker) {
    Map<Key, Suspect> wanted = Suspect.byKey(suspects);
    DigestBuffer buffer = new DigestBuffer(comparison.digests());
    for (int part :
        suspects.stream().mapToInt(suspect -> suspect.part).distinct().sorted().toArray()) {
      observer.progress(report.source() + ": reading the rows that differ");
      comparison
          .original()
          .read(
              part,
              row -> {
                Suspect suspect = row.change() == null ? null : wanted.get(row.change().key());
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
