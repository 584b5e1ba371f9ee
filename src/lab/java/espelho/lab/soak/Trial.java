package espelho.lab.soak;

import espelho.lab.flink.Checkout;
import espelho.lab.pipeline.Comparison;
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
import org.apache.flink.util.ExceptionUtils;

/** One soak from the submission to the verdict. */
final class Trial {
  private static final Duration BETWEEN_TRANSACTIONS = Duration.ofMillis(25);
  private static final Duration BETWEEN_READS = Duration.ofMillis(120);
  private static final Duration TIME_TO_CATCH_UP = Duration.ofSeconds(45);
  private static final int FEWEST_STATES = 15;

  private final Rig rig;
  private final Journal journal;
  private final Random random;
  private final Map<Fault, Integer> counts = new EnumMap<>(Fault.class);
  private final Map<Fault, Duration> spent = new EnumMap<>(Fault.class);
  private int faultsInLoads;

  Trial(Rig rig, Set<Fault> kinds, long seed) {
    this.rig = rig;
    journal = rig.journal;
    random = new Random(seed);
    kinds.forEach(kind -> counts.put(kind, 0));
    if (rig.origin.broker().isEmpty()) {
      counts.remove(Fault.RESTART_BROKER);
    }
  }

  /** Returns whether the soak passed. */
  boolean run(Duration length) throws IOException {
    rig.auditor.read();
    try (Repeater reader = new Repeater(BETWEEN_READS, rig::audit)) {
      try (Repeater traffic =
          new Repeater(BETWEEN_TRANSACTIONS, () -> rig.origin.commit(rig.bank.nextTransaction()))) {
        injectFaults(length);
        rig.awaitStreaming();
        rig.awaitRecovery();
        Waits.until(
            "the reader to see " + FEWEST_STATES + " states while streaming",
            () -> rig.auditor.statesJudged() >= FEWEST_STATES);
      }
      Waits.within(TIME_TO_CATCH_UP, () -> rig.compare().stream().allMatch(Comparison::isEqual));
      rig.requireAlive();
      rig.stopAndCheckForLeaks(false);
      rig.checkEmptyings();
    } catch (RuntimeException e) {
      journal.problem(ExceptionUtils.stringifyException(e));
    }
    return report();
  }

  private void injectFaults(Duration length) {
    Instant end = Instant.now().plus(length);
    rig.submitLoad(Book.values().length, length.dividedBy(5));
    rig.awaitRecovery();
    Deque<Fault> deck = new ArrayDeque<>();
    while (Instant.now().isBefore(end) && journal.problems().isEmpty() && !counts.isEmpty()) {
      if (deck.isEmpty()) {
        deck.addAll(shuffled());
      }
      Fault fault = deck.remove();
      boolean loading = !rig.auditor.seesStreaming() && !fault.awaitsStreaming();
      journal.note(fault + (loading ? ", during a load" : ""));
      Instant start = Instant.now();
      new Saboteur(rig, random).inject(fault);
      counts.merge(fault, 1, Integer::sum);
      faultsInLoads += loading ? 1 : 0;
      // Now and then the next fault lands in the recovery from this one.
      if (random.nextInt(4) > 0) {
        rig.awaitRecovery();
      }
      Waits.pause(Duration.ofMillis(random.nextInt(1_500)));
      spent.merge(fault, Duration.between(start, Instant.now()), Duration::plus);
    }
  }

  /** A round has every kind, and the brief ones twice. */
  private List<Fault> shuffled() {
    List<Fault> deck = new ArrayList<>(counts.keySet());
    counts.keySet().stream().filter(Fault::isBrief).forEach(deck::add);
    Collections.shuffle(deck, random);
    deck.subList(0, deck.size() / 2).sort(Comparator.comparing(Fault::awaitsStreaming));
    return deck;
  }

  private boolean report() throws IOException {
    List<Comparison> tables = rig.compare();
    tables.stream().filter(t -> !t.isEqual()).forEach(t -> journal.problem(t.toString()));
    boolean passed = journal.problems().isEmpty();
    if (!passed) {
      Path logs = Files.createTempDirectory(Checkout.ROOT.resolve("target"), "soak-");
      rig.keepLogs(logs);
      journal.print("The soak FAILED. Its logs are in " + logs);
    }
    counts.forEach(
        (fault, count) ->
            journal.print(
                "  %-24s%3d %5d s"
                    .formatted(
                        fault, count, spent.getOrDefault(fault, Duration.ZERO).toSeconds())));
    journal.print(
        "transactions=%d faults_in_loads=%d reads=%d states_seen=%d"
            .formatted(
                rig.bank.version(),
                faultsInLoads,
                rig.auditor.reads(),
                rig.auditor.statesJudged()));
    journal.print(
        "faults=%d differing_rows=%d torn_reads=%d"
            .formatted(
                counts.values().stream().mapToInt(Integer::intValue).sum(),
                tables.stream().mapToInt(Comparison::differingRows).sum(),
                rig.auditor.tornReads()));
    return passed;
  }
}
