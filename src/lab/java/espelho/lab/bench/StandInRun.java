package espelho.lab.bench;

/** Measures a job that reads the SQL Server stand-in: its times, and the CPU that a row costs. */
record StandInRun(BenchServers servers, BenchResults results, BenchOptions options) {
  private static final BenchWorkload USUAL = BenchWorkload.of(TableLayout.ORDERS, 200_000, 100_000);
  private static final int LARGE_LOAD_FACTOR = 5;

  /** A snapshot cannot be held back, so a load is timed from the launch. */
  void measure(BenchJob job) throws Exception {
    RunTimer timer = new RunTimer(servers);
    BenchWorkload usual = USUAL.scaledBy(options.size());
    String load = "stand_in_load." + job.name();
    String changes = "stand_in_changes." + job.name();
    int rounds = options.rounds(3, 3);
    EventGenerator generator = new EventGenerator(usual);
    try (SqlServerContender contender = new SqlServerContender(servers, generator.load(), job)) {
      results.add(load, timer.timeLaunch(contender, contender::launch, generator));
      for (int round = 0; !job.isPeer() && round < rounds; round++) {
        results.add("stand_in_verify." + job.name(), contender.verify());
      }
      timer.timeChanges(contender, generator);
      for (int round = 0; round < rounds; round++) {
        results.add(changes, timer.timeChanges(contender, generator));
      }
      if (!job.isPeer()) {
        new SteadyStateRun(timer, results).idle("stand_in_", contender);
      }
    }
    recordCpu(
        job, "changes", jobCpu(changes) / usual.changes(), standInCpu(changes) / usual.changes());

    // The launch and most of the JVM's warming up are in both loads, so the difference is the
    // rows'.
    BenchWorkload large = usual.scaledBy(LARGE_LOAD_FACTOR);
    String largeLoad = "stand_in_large_load." + job.name();
    generator = new EventGenerator(large);
    try (SqlServerContender contender = new SqlServerContender(servers, generator.load(), job)) {
      results.add(largeLoad, timer.timeLaunch(contender, contender::launch, generator));
    }
    recordCpu(
        job,
        "load",
        (jobCpu(largeLoad) - jobCpu(load)) / (large.rows() - usual.rows()),
        standInCpu(largeLoad) / large.rows());
  }

  /** Less compiling, which ends once the JVM is warm. */
  private double jobCpu(String run) {
    return results.cpuSeconds(run, "client") - results.cpuSeconds(run, "jit");
  }

  private double standInCpu(String run) {
    return results.cpuSeconds(run, CpuUsage.BENCH);
  }

  private void recordCpu(BenchJob job, String phase, double own, double standIn) {
    String prefix = job.keyPrefix() + "stand_in_" + phase;
    results.figure(prefix + "_job_cpu_us_per_row", 1e6 * own);
    results.figure(prefix + "_source_cpu_us_per_row", 1e6 * standIn);
  }
}
