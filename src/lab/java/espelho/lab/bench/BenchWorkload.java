package espelho.lab.bench;

import java.time.Duration;

/**
 * The size and shape of a benchmark run: an initial load, followed by changes.
 *
 * @param hotKeys if not 0, every change updates one of this many rows
 * @param roundTrip the latency added between each job and PostgreSQL
 */
record BenchWorkload(TableLayout layout, int rows, int changes, int hotKeys, Duration roundTrip) {
  static final BenchWorkload ORDERS = of(TableLayout.ORDERS, 1_000_000, 500_000);

  static BenchWorkload of(TableLayout layout, int rows, int changes) {
    return new BenchWorkload(layout, rows, changes, 0, Duration.ZERO);
  }

  BenchWorkload on(TableLayout other) {
    return new BenchWorkload(other, rows, changes, hotKeys, roundTrip);
  }

  BenchWorkload scaledBy(double factor) {
    return new BenchWorkload(
        layout,
        Math.max(10, (int) (rows * factor)),
        Math.max(10, (int) (changes * factor)),
        hotKeys,
        roundTrip);
  }
}
