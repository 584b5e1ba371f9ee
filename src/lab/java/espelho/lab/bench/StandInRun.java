package espelho.lab.bench;

/** Measures a job that reads the SQL Server stand-in. */
record StandInRun(BenchServers servers, BenchResults results, BenchOptions options) {
  private static final BenchWorkload WORKLOAD =
      BenchWorkload.of(TableLayout.ORDERS, 200_000, 100_000);

  /** A snapshot cannot be held back, so the load is timed from the launch. */
  void measure(BenchJob job) throws Exception {
    RunTimer timer = new RunTimer(servers);
    EventGenerator generator = new EventGenerator(WORKLOAD.scaledBy(options.size()));
    int rounds = options.rounds(3, 3);
    try (SqlServerContender contender = new SqlServerContender(servers, generator.load(), job)) {
      results.add(
          "stand_in_load." + job.name(), timer.timeLaunch(contender, contender::launch, generator));
      for (int round = 0; !job.isPeer() && round < rounds; round++) {
        results.add("stand_in_verify." + job.name(), contender.verify());
      }
      timer.timeChanges(contender, generator);
      for (int round = 0; round < rounds; round++) {
        results.add("stand_in_changes." + job.name(), timer.timeChanges(contender, generator));
      }
    }
  }
}
