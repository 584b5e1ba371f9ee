package espelho.lab.bench;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Runs one workload on several contenders in turn, so that drift in the machine affects all alike.
 * A job that the next scenario needs too stays, with its warm JVM and its table.
 */
final class InterleavedRuns implements AutoCloseable {
  /** A job on its tables. Null {@code messages} are the layout's own flat ones. */
  record Entry(BenchJob job, BenchWorkload workload, MessageLayout messages) {
    /** The size of the workload is no part of what a job is started with. */
    Entry {
      workload = new BenchWorkload(workload.layout(), 10, 10, 0, workload.roundTrip());
    }
  }

  private final RunTimer timer;
  private final BenchResults results;
  private final List<BenchContender> contenders = new ArrayList<>();
  private final Map<Entry, KafkaContender> jobs = new HashMap<>();

  /** What made each contender's rows, and so can make further changes. */
  private final Map<BenchContender, EventGenerator> generators = new HashMap<>();

  InterleavedRuns(BenchServers servers, BenchResults results) {
    timer = new RunTimer(servers);
    this.results = results;
  }

  /**
   * Makes these the contenders. Launches the new ones, and waits until each has written a few rows.
   */
  List<KafkaContender> enter(List<Entry> entries) throws Exception {
    jobs.keySet().retainAll(entries);
    for (BenchContender contender : List.copyOf(contenders)) {
      if (!jobs.containsValue(contender)) {
        leave(contender);
      }
    }
    List<Entry> added = entries.stream().filter(entry -> !jobs.containsKey(entry)).toList();
    for (Entry entry : added) {
      KafkaContender contender =
          new KafkaContender(timer.servers(), entry.workload(), entry.job(), entry.messages());
      contenders.add(contender);
      jobs.put(entry, contender);
      contender.launch();
    }
    for (Entry entry : added) {
      timer.timeLoad(jobs.get(entry), new EventGenerator(entry.workload()));
    }
    return entries.stream().map(jobs::get).toList();
  }

  /** Adds a contender that is not a job, until the next {@link #enter}. */
  void add(BenchContender contender) {
    contenders.add(contender);
  }

  void warmUp(BenchWorkload workload) throws Exception {
    for (BenchContender contender : contenders) {
      load(contender, workload);
      if (!contender.leavesIndexesToBuild()) {
        changes(contender);
      }
    }
  }

  /** Records {@code <prefix>load.<contender>} and {@code <prefix>changes.<contender>}. */
  void run(String prefix, BenchWorkload workload, int repeats) throws Exception {
    for (int repeat = 0; repeat < repeats; repeat++) {
      for (BenchContender contender : contenders) {
        results.add(prefix + "load." + contender.name(), load(contender, workload));
        if (!contender.leavesIndexesToBuild()) {
          results.add(prefix + "changes." + contender.name(), changes(contender));
        }
      }
    }
  }

  /** For changes so short that one round leaves the JVM compiling. */
  void warmUpChanges() throws Exception {
    for (BenchContender contender : contenders) {
      changes(contender);
    }
  }

  /** Records more of the changes that {@link #warmUp} ended with, without loading again. */
  void runChanges(String prefix, int repeats) throws Exception {
    for (int repeat = 0; repeat < repeats; repeat++) {
      for (BenchContender contender : contenders) {
        results.add(prefix + "changes." + contender.name(), changes(contender));
      }
    }
  }

  /** The generator of a contender's rows, which are loaded unless they are of this workload. */
  EventGenerator loaded(BenchContender contender, BenchWorkload workload) throws Exception {
    EventGenerator last = generators.get(contender);
    if (last == null || !last.workload().equals(workload)) {
      load(contender, workload);
    }
    return generators.get(contender);
  }

  RunTimer.Timing load(BenchContender contender, BenchWorkload workload) throws Exception {
    EventGenerator generator = new EventGenerator(workload.on(contender.target().layout()));
    generators.put(contender, generator);
    return timer.timeLoad(contender, generator);
  }

  private RunTimer.Timing changes(BenchContender contender) throws Exception {
    return timer.timeChanges(contender, generators.get(contender));
  }

  private void leave(BenchContender contender) throws Exception {
    contenders.remove(contender);
    generators.remove(contender);
    try (contender) {
      if (contender instanceof JobContender job && !job.kind.isPeer() && job.job != null) {
        job.job.peakHeapMb().ifPresent(mb -> results.highestOfRounds("peak_heap_mb", mb));
      }
    }
  }

  @Override
  public void close() throws Exception {
    enter(List.of());
  }
}
