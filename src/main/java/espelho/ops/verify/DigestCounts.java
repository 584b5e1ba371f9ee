package espelho.ops.verify;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** Counts how often each digest occurs in each of several spools, within a limit on memory. */
record DigestCounts(long memoryBytes) {

  /** Drains the spools. Each digest is passed on once, with its counts in the spools' order. */
  void forEach(List<DigestSpool> spools, BiConsumer<RowDigest, long[]> consumer) {
    new DigestPartitions(memoryBytes, entry -> entry.digest().low())
        .forEach(spools, partition -> count(partition).forEach(consumer));
  }

  private static Map<RowDigest, long[]> count(List<DigestSpool> spools) {
    Map<RowDigest, long[]> counts = new HashMap<>();
    for (int i = 0; i < spools.size(); i++) {
      int index = i;
      spools
          .get(i)
          .drain(
              it -> counts.computeIfAbsent(it.digest(), none -> new long[spools.size()])[index]++);
    }
    return counts;
  }
}
