package espelho.lab.bench;

import java.util.Arrays;
import java.util.List;
import java.util.Set;

/**
 * What the command line chooses for every scenario.
 *
 * @param size a factor for every workload's rows and changes
 * @param repeats the timed rounds, or null for each scenario's own number
 * @param tunings overrides each scenario's tuning of the peer; several take turns
 */
record BenchOptions(
    Set<String> contenders,
    double size,
    Integer repeats,
    List<StockJob.Tuning> tunings,
    boolean quick) {

  int rounds(int ifQuick, int otherwise) {
    return repeats != null ? repeats : quick ? ifQuick : otherwise;
  }

  /** Those of a scenario's jobs that were asked for. A sweep of tunings runs the peer alone. */
  List<BenchJob> chosen(BenchJob... jobs) {
    return Arrays.stream(jobs)
        .filter(job -> contenders.contains(job.name()))
        .filter(job -> job.isPeer() || tunings.size() < 2)
        .flatMap(job -> job.tunedBy(tunings).stream())
        .toList();
  }

  boolean hasLimit() {
    return contenders.contains(BenchContender.LIMIT) && tunings.size() < 2;
  }
}
