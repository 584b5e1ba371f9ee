package espelho.lab.bench;

import java.util.List;
import java.util.Map;

/**
 * What a job contender runs, and what the results call it.
 *
 * @param tuning the peer's tuning, or null for Espelho
 * @param settings Espelho's settings, as {@link BenchServers#configure} takes them
 * @param rebuildsIndexes whether a load drops the secondary indexes and builds them afterwards
 */
record BenchJob(
    String name, StockJob.Tuning tuning, Map<String, String> settings, boolean rebuildsIndexes) {
  private static final Map<String, String> APPLY_PARALLEL = Map.of("target.apply", "parallel");

  static final BenchJob ESPELHO = espelho(BenchContender.ESPELHO, Map.of());
  static final BenchJob PARALLEL = espelho(BenchContender.PARALLEL, APPLY_PARALLEL);
  static final BenchJob LOW_LAG =
      espelho(BenchContender.ESPELHO, Map.of("checkpoint_interval", "100ms"));
  static final BenchJob INDEXED =
      new BenchJob(
          BenchContender.ESPELHO,
          null,
          Map.of("target.apply", "parallel", "target.rebuild_indexes", "true"),
          true);

  static BenchJob espelho(String name, Map<String, String> settings) {
    return new BenchJob(name, null, settings, false);
  }

  static BenchJob peer(StockJob.Tuning tuning) {
    return new BenchJob(BenchContender.PEER, tuning, Map.of(), false);
  }

  static BenchJob peerWithIndexesAfter(StockJob.Tuning tuning) {
    return new BenchJob(BenchContender.PEER_INDEXES_AFTER, tuning, Map.of(), true);
  }

  /** What goes before the key of a figure that is measured for Espelho and the peer alike. */
  String keyPrefix() {
    return isPeer() ? name + "_" : "";
  }

  boolean isPeer() {
    return tuning != null;
  }

  /** This job once for each of the tunings, which replace its own. Several get a name each. */
  List<BenchJob> tunedBy(List<StockJob.Tuning> tunings) {
    if (!isPeer() || tunings.isEmpty()) {
      return List.of(this);
    }
    return tunings.stream()
        .map(
            each ->
                new BenchJob(
                    tunings.size() == 1 ? name : each + "." + name,
                    each,
                    settings,
                    rebuildsIndexes))
        .toList();
  }
}
