package espelho.lab.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Collects the timed runs by name and the figures derived from them; prints and writes them. */
final class BenchResults {
  private final Map<String, Double> figures = new LinkedHashMap<>();
  private final Map<String, List<Double>> rounds = new HashMap<>();
  private final Map<String, List<RunTimer.Timing>> timings = new TreeMap<>();

  void add(String name, RunTimer.Timing timing) {
    timings.computeIfAbsent(name, unused -> new ArrayList<>()).add(timing);
    String cpu =
        timing.cpu().entrySet().stream()
            .filter(used -> used.getValue() >= 0.01)
            .map(used -> String.format(Locale.ROOT, "%s %.2f", used.getKey(), used.getValue()))
            .collect(Collectors.joining(", "));
    System.out.printf(Locale.ROOT, "%-32s %6.2f s   CPU: %s%n", name, timing.seconds(), cpu);
  }

  void figure(String key, double value) {
    figures.put(key, rounded(value));
    System.out.printf(Locale.ROOT, "%-32s %6.2f%n", key, value);
  }

  /** Adds one round's value of a figure, which is the median of its rounds. */
  void medianOfRounds(String key, double value) {
    figure(key, median(roundsWith(key, value)));
  }

  /** The same for a figure that is the highest of its rounds. */
  void highestOfRounds(String key, double value) {
    figure(key, Collections.max(roundsWith(key, value)));
  }

  private List<Double> roundsWith(String key, double value) {
    List<Double> values = rounds.computeIfAbsent(key, unused -> new ArrayList<>());
    values.add(value);
    return values;
  }

  /** Records the highest of these figures, if all of them have been recorded. */
  void highest(String key, List<String> among) {
    if (figures.keySet().containsAll(among)) {
      figure(key, among.stream().mapToDouble(figures::get).max().orElseThrow());
    }
  }

  /**
   * Records how many times faster {@code ours} is than {@code theirs}, if both have run. Runs that
   * took turns are compared round by round, which cancels drift in the machine.
   */
  void ratio(String key, String ours, String theirs) {
    List<RunTimer.Timing> ourRuns = timings.get(ours);
    List<RunTimer.Timing> theirRuns = timings.get(theirs);
    if (ourRuns == null || theirRuns == null) {
      return;
    }
    if (ourRuns.size() != theirRuns.size()) {
      figure(key, seconds(theirs) / seconds(ours));
      return;
    }
    List<Double> ratios =
        IntStream.range(0, ourRuns.size())
            .mapToObj(round -> theirRuns.get(round).seconds() / ourRuns.get(round).seconds())
            .toList();
    rounds.put(key, ratios);
    figure(key, median(ratios));
  }

  /** The median CPU seconds of one consumer in the runs of this name. */
  double cpuSeconds(String name, String consumer) {
    return median(
        timings.get(name).stream()
            .map(timing -> timing.cpu().getOrDefault(consumer, 0.0))
            .toList());
  }

  /** Prints each figure that has an aim, with the range of its rounds. */
  void printAims() {
    if (BenchAim.ALL.stream().noneMatch(aim -> figures.containsKey(aim.key()))) {
      return;
    }
    System.out.printf("%n%-32s %9s  %-20s %s%n", "Key", "Value", "Rounds", "Aim");
    for (BenchAim aim : BenchAim.ALL) {
      Double value = figures.get(aim.key());
      if (value != null) {
        List<Double> all = rounds.getOrDefault(aim.key(), List.of());
        String range =
            all.size() < 2
                ? ""
                : String.format(
                    Locale.ROOT, "%.2f to %.2f", Collections.min(all), Collections.max(all));
        System.out.printf(
            Locale.ROOT,
            "%-32s %9.2f  %-20s %-14s %s%n",
            aim.key(),
            value,
            range,
            aim,
            aim.isMetBy(value) ? "met" : "MISSED");
      }
    }
  }

  double seconds(String name) {
    return median(timings.get(name).stream().map(RunTimer.Timing::seconds).toList());
  }

  static double median(List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }

  void write(Path file, Map<String, Object> conditions) throws IOException {
    Map<String, Object> runs = new TreeMap<>();
    timings.forEach((name, all) -> runs.put(name, summary(name, all)));
    Map<String, Object> document = new LinkedHashMap<>(figures);
    document.put("conditions", conditions);
    Map<String, Object> spread = new TreeMap<>();
    rounds.forEach((key, all) -> spread.put(key, all.stream().map(BenchResults::rounded).toList()));
    document.put("rounds", spread);
    document.put("runs", runs);
    new ObjectMapper().writerWithDefaultPrettyPrinter().writeValue(file.toFile(), document);
  }

  private Map<String, Object> summary(String name, List<RunTimer.Timing> all) {
    Map<String, Double> cpu = new TreeMap<>();
    for (String consumer : all.get(0).cpu().keySet()) {
      cpu.put(consumer, rounded(cpuSeconds(name, consumer)));
    }
    Map<String, Object> summary = new LinkedHashMap<>();
    summary.put("median_seconds", rounded(seconds(name)));
    summary.put("seconds", all.stream().map(timing -> rounded(timing.seconds())).toList());
    summary.put("median_cpu_seconds", cpu);
    return summary;
  }

  private static double rounded(double value) {
    return Math.round(value * 1000) / 1000.0;
  }
}
