package espelho.lab.soak;

import espelho.lab.ProjectPaths;
import espelho.lab.pipeline.RowComparison;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.util.ExceptionUtils;

/**
 * Runs one soak: submits the job, injects faults under traffic, compares the tables and reports.
 */
final class SoakRun {
  private static final Duration BETWEEN_TRANSACTIONS = Duration.ofMillis(25);
  private static final Duration BETWEEN_READS = Duration.ofMillis(120);
  private static final Duration BETWEEN_TALLIES = Duration.ofMillis(100);
  private static final Duration BETWEEN_SEARCHES = Duration.ofMillis(200);

  private static final int MIN_STATES = 15;

  private final SoakEnvironment env;
  private final SoakLog log;
  private final Random random;
  private final Map<FaultKind, Integer> counts = new EnumMap<>(FaultKind.class);
  private final Map<FaultKind, Duration> spent = new EnumMap<>(FaultKind.class);
  private int faultsInLoads;
  private int faultsInSideLoads;
  private int faultsInSchemaChanges;

  SoakRun(SoakEnvironment env, Set<FaultKind> kinds, long seed) {
    this.env = env;
    log = env.log;
    random = new Random(seed);
    kinds.forEach(kind -> counts.put(kind, 0));
    if (env.source.broker().isEmpty()) {
      counts.remove(FaultKind.RESTART_BROKER);
    }
    if (env.source.schema().isEmpty()) {
      counts.keySet().removeIf(FaultKind::changesSchema);
    }
  }

  /**
   * Injects faults for this long, and then until there have been enough. Returns whether it passed.
   */
  boolean run(Duration length, int minFaults) throws IOException {
    env.auditor.read();
    try (BackgroundLoop audits = new BackgroundLoop(BETWEEN_READS, env::audit);
        BackgroundLoop searches = new BackgroundLoop(BETWEEN_SEARCHES, env.clearKeys::run)) {
      try (BackgroundLoop traffic =
              new BackgroundLoop(BETWEEN_TRANSACTIONS, env.traffic::commitNext);
          BackgroundLoop tallies =
              new BackgroundLoop(
                  BETWEEN_TALLIES, () -> env.source.tally().ifPresent(TallyTable::advance))) {
        injectFaults(length, minFaults);
        env.awaitStreaming();
        env.awaitSettled(SoakTable.all());
        env.awaitRecovery();
        BoundedWaits.until(
            "the reader to see " + MIN_STATES + " states while streaming",
            () -> env.auditor.statesSeen() >= MIN_STATES);
      }
      BoundedWaits.within(
          SoakEnvironment.TIME_TO_CATCH_UP,
          () -> env.compare().stream().allMatch(RowComparison::isEqual));
      env.checkIndexes();
      env.requireAlive();
      env.stopAndCheckForLeaks(false);
      env.checkTruncations();
      env.loads.shortfall().ifPresent(log::problem);
      env.target.keepLog();
      env.clearKeys.run();
    } catch (RuntimeException e) {
      log.problem(ExceptionUtils.stringifyException(e));
    }
    return report();
  }

  private void injectFaults(Duration length, int minFaults) {
    Instant end = Instant.now().plus(length);
    env.submitLoad(SoakTable.all().size(), length.dividedBy(5));
    env.awaitRecovery();
    Deque<FaultKind> round = new ArrayDeque<>();
    while ((Instant.now().isBefore(end) || faults() < minFaults)
        && log.problems().isEmpty()
        && !counts.isEmpty()) {
      if (round.isEmpty()) {
        round.addAll(nextRound());
      }
      FaultKind fault = round.remove();
      boolean loading = !env.auditor.seesStreaming() && !fault.awaitsStreaming();
      LoadProgress progress = env.job.loads();
      boolean sideLoading =
          !fault.awaitsStreaming() && Stream.of(SideTable.values()).anyMatch(progress::isInMidLoad);
      boolean following =
          !fault.awaitsStreaming()
              && SoakTable.all().stream()
                  .anyMatch(table -> progress.isBackfilling(table) || !env.isCaptureSettled(table));
      log.progress(
          fault
              + (loading ? ", during a load" : "")
              + (sideLoading ? ", during a load outside the bank" : "")
              + (following ? ", during a schema change" : ""));
      Instant start = Instant.now();
      new FaultInjector(env, random).inject(fault);
      counts.merge(fault, 1, Integer::sum);
      faultsInLoads += loading ? 1 : 0;
      faultsInSideLoads += sideLoading ? 1 : 0;
      faultsInSchemaChanges += following ? 1 : 0;
      // One time in four, the next fault hits during the recovery from this one.
      if (random.nextInt(4) > 0) {
        env.awaitRecovery();
        env.awaitRefresh();
      }
      BoundedWaits.pause(Duration.ofMillis(random.nextInt(1_500)));
      spent.merge(fault, Duration.between(start, Instant.now()), Duration::plus);
    }
  }

  /** One round of faults in random order: every kind once, and the brief ones twice. */
  private List<FaultKind> nextRound() {
    List<FaultKind> round = new ArrayList<>(counts.keySet());
    counts.keySet().stream().filter(FaultKind::isBrief).forEach(round::add);
    Collections.shuffle(round, random);
    if (faults() == 0) {
      round.subList(0, round.size() / 2).sort(Comparator.comparing(FaultKind::awaitsStreaming));
    }
    return round;
  }

  private int faults() {
    return counts.values().stream().mapToInt(Integer::intValue).sum();
  }

  private boolean report() throws IOException {
    List<RowComparison> tables = env.compare();
    tables.stream().filter(t -> !t.isEqual()).forEach(t -> log.problem(t.toString()));
    long builds = env.timesLogged(SecondaryIndexes.BUILD_LOGGED);
    long splits = env.timesLogged(SplitCommits.SPLIT_LOGGED);
    if (env.options.rebuildIndexes() && builds == 0) {
      log.problem("The job built no index, so rebuild_indexes was not tested.");
    }
    if (env.options.parallelApply() && splits == 0) {
      log.problem("The job split no commit, so apply: parallel was not tested.");
    }
    boolean passed = log.problems().isEmpty();
    if (!passed) {
      Path logs = Files.createTempDirectory(ProjectPaths.ROOT.resolve("target"), "soak-");
      env.keepLogs(logs);
      log.print("The soak FAILED. Its logs are in " + logs);
    }
    counts.forEach(
        (fault, count) ->
            log.print(
                "  %-24s%3d %5d s"
                    .formatted(
                        fault, count, spent.getOrDefault(fault, Duration.ZERO).toSeconds())));
    log.print(
        "transactions=%d faults_in_loads=%d reads=%d states_seen=%d refreshes_seen=%d files_searched=%d"
            .formatted(
                env.bank.version(),
                faultsInLoads,
                env.auditor.reads(),
                env.auditor.statesSeen(),
                env.auditor.tally().refreshes(),
                env.clearKeys.filesRead()));
    log.print(
        "faults_in_outside_loads=%d reads_in_reloads=%d states_in_reloads=%d"
            .formatted(
                faultsInSideLoads, env.loads.inReloads().all(), env.loads.inReloads().newStates()));
    log.print(
        "faults_in_schema_changes=%d reads_in_backfills=%d states_in_backfills=%d"
            .formatted(
                faultsInSchemaChanges,
                env.loads.inBackfills().all(),
                env.loads.inBackfills().newStates()));
    if (env.options.rebuildIndexes()) {
      log.print("indexes_built=" + builds);
    }
    if (env.options.parallelApply()) {
      log.print(
          "splits_logged=%d reads_in_splits=%d".formatted(splits, env.auditor.readsInSplits()));
      log.print(
          "With apply: parallel, a wrong sum counts as torn only if no large commit can explain it.");
    }
    log.print(
        "faults=%d differing_rows=%d torn_reads=%d"
            .formatted(
                faults(),
                tables.stream().mapToInt(RowComparison::differingRows).sum(),
                env.auditor.tornReads()));
    return passed;
  }
}
