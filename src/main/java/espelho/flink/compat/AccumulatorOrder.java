package espelho.flink.compat;

import java.util.ArrayList;
import java.util.List;

/**
 * Makes Flink's web UI list accumulators in a given order. The JobManager collects them in a {@code
 * HashMap} and the UI cannot sort them, so among 200 tables the warnings could be anywhere. Each
 * name therefore gets trailing white space, which a browser does not show, chosen so that the n-th
 * name falls into the map's n-th bucket. If Flink changes the map, only the order is lost.
 */
public final class AccumulatorOrder {

  private static final int INITIAL_BUCKETS = 16;
  private static final double LOAD_FACTOR = 0.75;

  private AccumulatorOrder() {}

  /** The names to register. They must be all of their task's accumulators. */
  public static List<String> padded(List<String> names) {
    int buckets = INITIAL_BUCKETS;
    while (names.size() > buckets * LOAD_FACTOR) {
      buckets *= 2;
    }
    List<String> padded = new ArrayList<>();
    for (String name : names) {
      int attempt = 1;
      while (bucketOf(name + padding(attempt), buckets) != padded.size()) {
        attempt++;
      }
      padded.add(name + padding(attempt));
    }
    return padded;
  }

  /** The number's digits in base 3, each as a different white space character. */
  private static String padding(int number) {
    return Integer.toString(number, 3).replace('0', ' ').replace('1', '\t').replace('2', '\n');
  }

  private static int bucketOf(String name, int buckets) {
    int hash = name.hashCode();
    return (hash ^ (hash >>> 16)) & (buckets - 1);
  }
}
