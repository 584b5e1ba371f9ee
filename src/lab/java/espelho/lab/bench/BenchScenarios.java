package espelho.lab.bench;

import static espelho.lab.bench.BenchContender.ESPELHO;
import static espelho.lab.bench.BenchContender.LIMIT;
import static espelho.lab.bench.BenchContender.PARALLEL;
import static espelho.lab.bench.BenchContender.PEER;
import static espelho.lab.bench.BenchContender.PEER_INDEXES_AFTER;

import espelho.lab.kafka.SchemaRegistryStandIn;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The benchmark's scenarios. "The peer" is the {@link StockJob} that Espelho is compared with. */
record BenchScenarios(
    BenchServers servers, BenchResults results, InterleavedRuns runs, BenchOptions options) {
  private static final BenchJob BEST = peer(4, 10_000, 200);

  /** In an order that lets a scenario keep the jobs of the one before. */
  enum Scenario {
    ORDERS,
    LAG,
    HOT_KEYS,
    IDLE,
    LOW_LAG,
    INDEXED,
    LARGE_VALUES,
    RELOAD_KAFKA,
    RELOAD_STAND_IN,
    MANY_TABLES,
    WIDE_ROWS,
    ROUND_TRIP,
    AVRO,
    HASH,
    STAND_IN,
    SCALE,
    LAUNCH
  }

  void run(Scenario scenario) throws Exception {
    switch (scenario) {
      case ORDERS -> orders();
      case LAG -> lag("lag", BenchJob.ESPELHO, BEST, 2);
      case HOT_KEYS -> hotKeys();
      case IDLE -> idle();
      case LOW_LAG -> lag("low_lag", BenchJob.LOW_LAG, peer(2, 10_000, 10), 3);
      case INDEXED -> indexed();
      case LARGE_VALUES -> largeValues();
      case RELOAD_KAFKA -> reload(ReloadRun.fromKafka(servers, results));
      case RELOAD_STAND_IN -> reload(ReloadRun.fromStandIn(servers, results));
      case MANY_TABLES ->
          loadAndChanges(
              "many_tables_",
              BenchWorkload.of(TableLayout.MANY_TABLES, 400_000, 200_000),
              peer(2, 10_000, 0));
      case WIDE_ROWS ->
          loadAndChanges(
              "wide_rows_", BenchWorkload.of(TableLayout.WIDE, 80_000, 40_000), peer(4, 1000, 200));
      case ROUND_TRIP ->
          loadAndChanges(
              "round_trip_",
              new BenchWorkload(TableLayout.ORDERS, 400_000, 200_000, 0, Duration.ofMillis(5)),
              BEST);
      case AVRO -> avro();
      case HASH -> hash();
      case STAND_IN -> standIn();
      case SCALE -> scale();
      case LAUNCH -> launch();
    }
  }

  private static BenchJob peer(int parallelism, int batchRows, int flushMillis) {
    return BenchJob.peer(new StockJob.Tuning(parallelism, batchRows, flushMillis));
  }

  private List<KafkaContender> enter(BenchWorkload workload, BenchJob... jobs) throws Exception {
    return runs.enter(
        options.chosen(jobs).stream()
            .map(job -> new InterleavedRuns.Entry(job, workload, null))
            .toList());
  }

  private BenchWorkload sized(BenchWorkload workload) {
    return workload.scaledBy(options.size());
  }

  private void orders() throws Exception {
    BenchWorkload workload = sized(BenchWorkload.ORDERS);
    enter(workload, BenchJob.ESPELHO, BEST, BenchJob.PARALLEL);
    runs.warmUp(workload);
    if (options.hasLimit()) {
      runs.add(new SingleConnectionContender(servers));
    }
    runs.run("", workload, options.rounds(3, 7));
    recordRatios("");
    results.ratio("parallel_changes_vs_peer", "changes." + PARALLEL, "changes." + PEER);
  }

  private void hotKeys() throws Exception {
    BenchWorkload workload =
        sized(new BenchWorkload(TableLayout.ORDERS, 1000, 1_000_000, 1000, Duration.ZERO));
    enter(workload, BenchJob.ESPELHO, peer(4, 200_000, 50));
    runs.warmUp(workload);
    runs.warmUpChanges();
    runs.runChanges("hot_keys_", options.rounds(5, 7));
    recordRatios("hot_keys_");
    results.ratio("hot_keys_vs_peer", "hot_keys_changes." + ESPELHO, "hot_keys_changes." + PEER);
  }

  private void indexed() throws Exception {
    BenchWorkload workload =
        sized(BenchWorkload.of(TableLayout.INDEXED_ORDERS, 1_000_000, 200_000));
    enter(workload, BenchJob.INDEXED, BEST, BenchJob.peerWithIndexesAfter(BEST.tuning()));
    // Twice, since a JVM's second run of a pipeline has it compile much of the code again.
    runs.warmUp(workload.scaledBy(0.2));
    runs.warmUp(workload.scaledBy(0.2));
    runs.run("indexed_", workload, 1);
    if (options.quick()) {
      enter(workload, BenchJob.INDEXED, BEST);
    }
    runs.run("indexed_", workload, options.rounds(2, 5) - 1);
    recordRatios("indexed_");
    results.ratio(
        "indexed_load_vs_peer_indexes_after",
        "indexed_load." + ESPELHO,
        "indexed_load." + PEER_INDEXES_AFTER);
  }

  private void largeValues() throws Exception {
    BenchWorkload workload = sized(BenchWorkload.of(TableLayout.LARGE_VALUES, 300, 150));
    BenchJob peer = peer(4, 16, 200);
    if (options.quick()) {
      enter(workload, BenchJob.PARALLEL, peer);
      runs.warmUp(workload);
      runs.runChanges("large_values_", options.rounds(4, 5));
    } else {
      enter(workload, BenchJob.ESPELHO, peer, BenchJob.PARALLEL);
      runs.warmUp(workload);
      runs.run("large_values_", workload, options.rounds(5, 5));
    }
    recordRatios("large_values_");
    results.ratio(
        "large_values_vs_peer", "large_values_changes." + PARALLEL, "large_values_changes." + PEER);
  }

  private void loadAndChanges(String prefix, BenchWorkload full, BenchJob peer) throws Exception {
    BenchWorkload workload = sized(full);
    enter(workload, BenchJob.ESPELHO, peer);
    runs.warmUp(workload);
    runs.run(prefix, workload, options.rounds(3, 5));
    recordRatios(prefix);
  }

  private void avro() throws Exception {
    BenchWorkload workload = sized(BenchWorkload.of(TableLayout.ORDERS, 400_000, 200_000));
    try (SchemaRegistryStandIn registry = SchemaRegistryStandIn.start()) {
      runs.enter(
          List.of(
              reading(
                  DebeziumMessages.AVRO,
                  workload,
                  new DebeziumMessages(workload.layout(), registry)),
              reading(
                  DebeziumMessages.JSON_WITH_SCHEMAS,
                  workload,
                  new DebeziumMessages(workload.layout(), null))));
      runs.warmUp(workload);
      runs.run("debezium_", workload, options.rounds(3, 5));
      runs.enter(List.of());
    }
    for (String phase : List.of("load", "changes")) {
      String prefix = "debezium_" + phase + ".";
      results.ratio(
          "avro_" + phase + "_vs_json",
          prefix + DebeziumMessages.AVRO,
          prefix + DebeziumMessages.JSON_WITH_SCHEMAS);
    }
  }

  private void hash() throws Exception {
    BenchWorkload workload = sized(BenchWorkload.ORDERS);
    runs.enter(
        List.of(
            reading(ESPELHO, workload, null),
            reading(
                HashedMessages.NAME,
                workload.on(TableLayout.HASHED_ORDERS),
                new HashedMessages())));
    runs.warmUp(workload);
    runs.run("hash_", workload, options.rounds(3, 5));
    for (String phase : List.of("hash_load", "hash_changes")) {
      results.ratio(phase + "_vs_clear", phase + "." + HashedMessages.NAME, phase + "." + ESPELHO);
    }
  }

  private static InterleavedRuns.Entry reading(
      String name, BenchWorkload workload, MessageLayout messages) {
    return new InterleavedRuns.Entry(BenchJob.espelho(name, Map.of()), workload, messages);
  }

  private void lag(String name, BenchJob espelho, BenchJob peer, int quickRounds) throws Exception {
    BenchWorkload workload = sized(BenchWorkload.ORDERS);
    for (KafkaContender contender : enter(workload, espelho, peer)) {
      int rounds = options.rounds(contender.kind.isPeer() ? 1 : quickRounds, 5);
      steadyState().lag(name, contender, runs.loaded(contender, workload), rounds);
    }
  }

  private void idle() throws Exception {
    for (KafkaContender contender : enter(BenchWorkload.ORDERS, BenchJob.ESPELHO)) {
      steadyState().idle("", contender);
    }
  }

  private SteadyStateRun steadyState() {
    return new SteadyStateRun(new RunTimer(servers), results);
  }

  private void reload(ReloadRun run) throws Exception {
    try (run) {
      runs.enter(List.of());
      run.measure(BenchWorkload.ORDERS.scaledBy(2 * options.size()).rows(), options.rounds(1, 3));
    }
  }

  /** Runs a tenfold backlog and a tenfold load once each, in the same process as the usual size. */
  private void scale() throws Exception {
    BenchWorkload usual = sized(BenchWorkload.ORDERS);
    KafkaContender contender = runs.enter(List.of(reading(ESPELHO, usual, null))).get(0);
    runs.warmUp(usual);
    runs.run("scale_usual_", usual, options.rounds(3, 3));
    runs.run(
        "scale_backlog_",
        BenchWorkload.of(TableLayout.ORDERS, usual.rows(), 10 * usual.changes()),
        1);
    results.add("scale_tenfold_load.espelho", runs.load(contender, usual.scaledBy(10)));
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
    steadyState().idle("", contender);
  }

  /**
   * Times from the launch of a new JVM to the commit of ten rows, and to the end of a whole load.
   */
  private void launch() throws Exception {
    runs.enter(List.of());
    List<BenchJob> jobs = options.chosen(BenchJob.ESPELHO, BEST);
    for (int repeat = 0; repeat < options.rounds(3, 3); repeat++) {
      for (BenchJob job : jobs) {
        launch("launch.", BenchWorkload.ORDERS.scaledBy(0), job);
      }
    }
    for (BenchJob job : jobs) {
      launch("cold_load.", sized(BenchWorkload.ORDERS), job);
    }
    if (jobs.contains(BenchJob.ESPELHO)) {
      results.figure("launch_to_first_commit_s", results.seconds("launch.espelho"));
    }
    results.ratio("cold_load_vs_peer", "cold_load.espelho", "cold_load.peer");
  }

  private void launch(String prefix, BenchWorkload workload, BenchJob job) throws Exception {
    try (KafkaContender contender = new KafkaContender(servers, workload, job, null)) {
      EventGenerator generator = new EventGenerator(workload);
      contender.prepare(generator.load()).run();
      results.add(
          prefix + contender.name(),
          new RunTimer(servers).timeLaunch(contender, contender::launch, generator));
    }
  }

  private void standIn() throws Exception {
    runs.enter(List.of());
    for (BenchJob job : options.chosen(BenchJob.ESPELHO, peer(2, 10_000, 200))) {
      new StandInRun(servers, results, options).measure(job);
    }
    recordRatios("stand_in_");
    results.ratio(
        "stand_in_verify_of_load", "stand_in_verify." + ESPELHO, "stand_in_load." + ESPELHO);
  }

  private void recordRatios(String prefix) {
    for (String phase : List.of(prefix + "load", prefix + "changes")) {
      results.ratio(phase + "_vs_peer", phase + "." + ESPELHO, phase + "." + PEER);
      results.ratio(phase + "_of_limit", phase + "." + ESPELHO, phase + "." + LIMIT);
    }
  }
}
