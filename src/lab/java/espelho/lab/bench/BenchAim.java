package espelho.lab.bench;

import java.math.BigDecimal;
import java.util.List;

/** The bound that a figure of {@code bench.json} should keep. */
record BenchAim(String key, boolean isFloor, double bound) {
  static final List<BenchAim> ALL =
      List.of(
          atLeast("indexed_load_vs_peer", 2.5),
          atLeast("indexed_changes_vs_peer", 1.25),
          atLeast("parallel_changes_vs_peer", 1.5),
          atLeast("load_vs_peer", 3),
          atLeast("changes_vs_peer", 1.25),
          atLeast("changes_of_limit", 0.85),
          atLeast("hot_keys_vs_peer", 1.2),
          atLeast("large_values_vs_peer", 1),
          atMost("low_lag_p99_ms", 250),
          atMost("lag_p99_ms", 2000),
          atMost("lag_during_reload_p99_ms", 3000),
          atMost("reload_beside_vs_alone", 1.5),
          atMost("idle_cpu_percent", 5),
          atMost("peak_heap_mb", 1024));

  private static BenchAim atLeast(String key, double bound) {
    return new BenchAim(key, true, bound);
  }

  private static BenchAim atMost(String key, double bound) {
    return new BenchAim(key, false, bound);
  }

  boolean isMetBy(double value) {
    return isFloor ? value >= bound : value <= bound;
  }

  @Override
  public String toString() {
    return (isFloor ? "at least " : "at most ")
        + BigDecimal.valueOf(bound).stripTrailingZeros().toPlainString();
  }
}
