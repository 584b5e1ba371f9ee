package espelho.lab.bench;

import static espelho.lab.bench.Contender.ESPELHO;
import static espelho.lab.bench.Contender.LIMIT;
import static espelho.lab.bench.Contender.PEER;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * What is measured.
 *
 * @param size a factor for every workload's rows and changes
 * @param tunings for the peer, in place of each scenario's own; the sweep tries them all
 */
record BenchScenarios(
    BenchServers servers,
    BenchResults results,
    Set<String> contenders,
    double size,
    int repeats,
    List<StockJob.Tuning> tunings) {
  private static final StockJob.Tuning BEST = new StockJob.Tuning(4, 10_000, 200);
  private static final Workload SQL_SERVER = Workload.of(TableLayout.ORDERS, 200_000, 100_000);

  enum Name {
    ORDERS,
    LAG,
    HOT_KEYS,
    MANY_TABLES,
    WIDE_ROWS,
    LARGE_VALUES,
    ROUND_TRIP,
    STAND_IN,
    SCALE,
    LAUNCH
  }

  void run(Name scenario) throws Exception {
    switch (scenario) {
      case ORDERS -> race("", Workload.ORDERS, BEST);
      case LAG -> lag();
      case HOT_KEYS ->
          race(
              "hot_keys_",
              new Workload(TableLayout.ORDERS, 1000, 1_000_000, 1000, Duration.ZERO),
              new StockJob.Tuning(2, 200_000, 200));
      case MANY_TABLES ->
          race(
              "many_tables_",
              Workload.of(TableLayout.MANY_TABLES, 400_000, 200_000),
              new StockJob.Tuning(2, 10_000, 0));
      case WIDE_ROWS ->
          race(
              "wide_rows_",
              Workload.of(TableLayout.WIDE, 80_000, 40_000),
              new StockJob.Tuning(4, 1000, 200));
      case LARGE_VALUES ->
          race(
              "large_values_",
              Workload.of(TableLayout.LARGE_VALUES, 300, 150),
              new StockJob.Tuning(4, 16, 200));
      case ROUND_TRIP ->
          race(
              "round_trip_",
              new Workload(TableLayout.ORDERS, 400_000, 200_000, 0, Duration.ofMillis(5)),
              BEST);
      case STAND_IN -> standIn();
      case SCALE -> scale();
      case LAUNCH -> launch();
    }
  }

  private void race(String prefix, Workload full, StockJob.Tuning best) throws Exception {
    Workload workload = full.times(size);
    if (tunings.size() > 1) {
      sweep(prefix, workload);
      return;
    }
    try (InterleavedRuns race = new InterleavedRuns(servers, results)) {
      for (StockJob.Tuning job : jobs(best)) {
        race.enter(workload, job);
      }
      if (full == Workload.ORDERS && contenders.contains(LIMIT)) {
        race.enter(new SingleConnectionLimit(servers));
      }
      race.warmUp(workload);
      race.run(prefix, workload, repeats);
    }
    compare(prefix);
  }

  private void sweep(String prefix, Workload workload) throws Exception {
    for (StockJob.Tuning tuning : tunings) {
      try (InterleavedRuns race = new InterleavedRuns(servers, results)) {
        race.enter(workload, tuning);
        race.warmUp(workload);
        race.run(prefix + tuning + ".", workload, repeats);
      }
    }
  }

  private void lag() throws Exception {
    Workload workload = Workload.ORDERS.times(size);
    try (InterleavedRuns race = new InterleavedRuns(servers, results)) {
      KafkaContender reader = race.enter(workload, null);
      race.warmUp(workload.times(0.1));
      new SteadyStateRun(new RunTimer(servers), results).lag(reader, workload, repeats);
    }
  }

  /** The large runs are made once, beside the usual ones in the same process. */
  private void scale() throws Exception {
    Workload usual = Workload.ORDERS.times(size);
    RunTimer stopwatch = new RunTimer(servers);
    try (InterleavedRuns race = new InterleavedRuns(servers, results)) {
      KafkaContender reader = race.enter(usual, null);
      race.warmUp(usual);
      race.run("scale_usual_", usual, repeats);
      race.run(
          "scale_backlog_", Workload.of(TableLayout.ORDERS, usual.rows(), 10 * usual.changes()), 1);
      EventGenerator generator = new EventGenerator(usual.times(10));
      reader.replica().empty();
      results.add(
          "scale_tenfold_load.espelho", stopwatch.time(reader, generator.load(), generator));
      results.figure(
          "tenfold_load_cost_per_row",
          results.seconds("scale_tenfold_load.espelho")
              / 10
              / results.seconds("scale_usual_load.espelho"));
      results.figure(
          "tenfold_backlog_rate",
          10
              * results.seconds("scale_usual_changes.espelho")
              / results.seconds("scale_backlog_changes.espelho"));
      new SteadyStateRun(stopwatch, results).idle(reader);
    }
  }

  /** From the launch of a new JVM: to the commit of ten rows, and to the end of a whole load. */
  private void launch() throws Exception {
    for (int repeat = 0; repeat < repeats; repeat++) {
      for (StockJob.Tuning job : jobs(BEST)) {
        launch("launch.", Workload.ORDERS.times(0), job);
      }
    }
    for (StockJob.Tuning job : jobs(BEST)) {
      launch("cold_load.", Workload.ORDERS.times(size), job);
    }
    if (contenders.contains(ESPELHO)) {
      results.figure("launch_to_first_commit_s", results.seconds("launch.espelho"));
    }
    results.ratio("cold_load_vs_peer", "cold_load.espelho", "cold_load.peer");
  }

  private void launch(String prefix, Workload workload, StockJob.Tuning job) throws Exception {
    try (KafkaContender reader = new KafkaContender(servers, workload, job)) {
      EventGenerator generator = new EventGenerator(workload);
      reader.hold(generator.load()).go();
      results.add(
          prefix + reader.name(),
          new RunTimer(servers).timeLaunch(reader, reader::launch, generator));
    }
  }

  /** A snapshot cannot be held back, so this load is timed from the launch. */
  private void standIn() throws Exception {
    RunTimer stopwatch = new RunTimer(servers);
    for (StockJob.Tuning job : jobs(new StockJob.Tuning(2, 10_000, 200))) {
      EventGenerator generator = new EventGenerator(SQL_SERVER.times(size));
      try (SqlServerContender reader = new SqlServerContender(servers, generator.load(), job)) {
        results.add(
            "stand_in_load." + reader.name(),
            stopwatch.timeLaunch(reader, reader::launch, generator));
        for (int repeat = 0; job == null && repeat < repeats; repeat++) {
          results.add("stand_in_verify." + reader.name(), reader.verify());
        }
        stopwatch.time(reader, generator.changes(), generator);
        for (int repeat = 0; repeat < repeats; repeat++) {
          reader.replica().vacuum();
          results.add(
              "stand_in_changes." + reader.name(),
              stopwatch.time(reader, generator.changes(), generator));
        }
      }
    }
    compare("stand_in_");
    results.ratio(
        "stand_in_verify_of_load", "stand_in_verify." + ESPELHO, "stand_in_load." + ESPELHO);
  }

  /** Null stands for Espelho. */
  private List<StockJob.Tuning> jobs(StockJob.Tuning best) {
    List<StockJob.Tuning> jobs = new ArrayList<>();
    if (contenders.contains(ESPELHO)) {
      jobs.add(null);
    }
    if (contenders.contains(PEER)) {
      jobs.add(tunings.isEmpty() ? best : tunings.get(0));
    }
    return jobs;
  }

  private void compare(String prefix) {
    for (String phase : List.of(prefix + "load", prefix + "changes")) {
      results.ratio(phase + "_vs_peer", phase + "." + ESPELHO, phase + "." + PEER);
      results.ratio(phase + "_of_limit", phase + "." + ESPELHO, phase + "." + LIMIT);
    }
  }
}
