package espelho.lab.bench;

import java.util.ArrayList;
import java.util.List;

/**
 * Runs one workload on several contenders in turn, so that drift in the machine affects all alike.
 */
final class InterleavedRuns implements AutoCloseable {
  private final RunTimer timer;
  private final BenchResults results;
  private final List<BenchContender> contenders = new ArrayList<>();

  InterleavedRuns(BenchServers servers, BenchResults results) {
    timer = new RunTimer(servers);
    this.results = results;
  }

  void add(BenchContender contender) {
    contenders.add(contender);
  }

  /** Launches a job, and waits until it has written a few rows. */
  KafkaContender add(BenchWorkload workload, StockJob.Tuning tuning) throws Exception {
    return add(workload, tuning, workload.layout()::message);
  }

  KafkaContender add(BenchWorkload workload, StockJob.Tuning tuning, MessageLayout messages)
      throws Exception {
    KafkaContender contender = new KafkaContender(timer.servers(), workload, tuning, messages);
    add(contender);
    contender.launch();
    EventGenerator generator = new EventGenerator(workload.scaledBy(0));
    timer.time(contender, generator.load(), generator);
    return contender;
  }

  void warmUp(BenchWorkload workload) throws Exception {
    for (BenchContender contender : contenders) {
      round(contender, workload);
    }
  }

  /** Records {@code <prefix>load.<contender>} and {@code <prefix>changes.<contender>}. */
  void run(String prefix, BenchWorkload workload, int repeats) throws Exception {
    for (int repeat = 0; repeat < repeats; repeat++) {
      for (BenchContender contender : contenders) {
        List<RunTimer.Timing> timings = round(contender, workload);
        if (workload.hotKeys() == 0) {
          results.add(prefix + "load." + contender.name(), timings.get(0));
        }
        results.add(prefix + "changes." + contender.name(), timings.get(1));
      }
    }
  }

  private List<RunTimer.Timing> round(BenchContender contender, BenchWorkload workload)
      throws Exception {
    EventGenerator generator = new EventGenerator(workload.on(contender.target().layout()));
    contender.target().truncate();
    RunTimer.Timing load = timer.time(contender, generator.load(), generator);
    contender.target().vacuum();
    return List.of(load, timer.time(contender, generator.changes(), generator));
  }

  @Override
  public void close() throws Exception {
    for (BenchContender contender : contenders) {
      contender.close();
    }
  }
}
