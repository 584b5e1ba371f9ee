package espelho.lab.bench;

import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.FutureTask;

/**
 * Times one run, from its start to its last commit, and fails unless the target's checksum is
 * right.
 */
record RunTimer(BenchServers servers) {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(60);

  /**
   * The wall-clock and CPU time of one run.
   *
   * @param cpu CPU seconds by process or stage
   */
  record Timing(double seconds, Map<String, Double> cpu) {
    Timing plus(Timing next) {
      Map<String, Double> both = new TreeMap<>(cpu);
      next.cpu.forEach((consumer, used) -> both.merge(consumer, used, Double::sum));
      return new Timing(seconds + next.seconds, both);
    }
  }

  Timing timeLoad(BenchContender contender, EventGenerator generator) throws Exception {
    Timing rows = time(contender, contender.prepareLoad(generator.load()), generator);
    return contender.leavesIndexesToBuild() ? rows.plus(timeIndexes(contender)) : rows;
  }

  Timing timeChanges(BenchContender contender, EventGenerator generator) throws Exception {
    FutureTask<Void> vacuum =
        new FutureTask<>(
            () -> {
              contender.target().vacuum();
              contender.target().flushToDisk();
              return null;
            });
    new Thread(vacuum, "vacuum").start();
    BenchContender.Start start = contender.prepare(generator.changes());
    vacuum.get();
    return time(contender, start, generator);
  }

  private Timing time(
      BenchContender contender, BenchContender.Start start, EventGenerator generator)
      throws Exception {
    RowChecksum expected = generator.checksum();
    contender.target().flushToDisk();
    CpuUsage before = cpu(contender);
    return awaitResult(contender, start.begin(), before, expected, generator.lastEvents());
  }

  Timing timeLaunch(BenchContender contender, BenchContender.Start launch, EventGenerator generator)
      throws Exception {
    RowChecksum expected = generator.checksum();
    contender.target().flushToDisk();
    Instant started = Instant.now();
    launch.run();
    return awaitResult(contender, started, cpu(contender), expected, generator.lastEvents());
  }

  CpuUsage cpu(BenchContender contender) throws Exception {
    return new CpuUsage(contender.client(), servers.postmaster());
  }

  private Timing timeIndexes(BenchContender contender) throws Exception {
    CpuUsage before = cpu(contender);
    long started = System.nanoTime();
    contender.target().buildIndexes();
    return new Timing((System.nanoTime() - started) / 1e9, cpu(contender).since(before));
  }

  /**
   * The clock stops at the last commit before a snapshot that has every row and every index, so it
   * covers all of a commit that is several transactions.
   */
  private Timing awaitResult(
      BenchContender contender,
      Instant started,
      CpuUsage before,
      RowChecksum expected,
      Collection<RowEvent> lastEvents)
      throws Exception {
    BenchTarget target = contender.target();
    Instant seen = started;
    Instant busy = Instant.now();
    while (busy.plus(IDLE_TIMEOUT).isAfter(Instant.now())) {
      contender.requireRunning();
      BenchTarget.Activity activity = target.activity();
      if (activity.writing()) {
        busy = Instant.now();
      } else if (activity.looksDone() && activity.lastCommit().isAfter(seen)) {
        seen = activity.lastCommit();
        busy = Instant.now();
        if (target.shows(lastEvents)) {
          Map<String, Double> cpu = cpu(contender).since(before);
          BenchTarget.Snapshot found = target.snapshot();
          if (found.checksum().equals(expected) && found.activity().indexed()) {
            Duration time = Duration.between(started, found.activity().lastCommit());
            return new Timing(time.toNanos() / 1e9, cpu);
          }
        }
      }
      Thread.sleep(POLL.toMillis());
    }
    throw new IllegalStateException(
        contender.name() + " left " + target.snapshot() + " in place of " + expected + ".");
  }

  /** Waits until the target looks as if it had all that the generator has made, which is cheap. */
  void awaitLastEvents(BenchContender contender, EventGenerator generator) throws Exception {
    BenchTarget target = contender.target();
    Instant end = Instant.now().plus(IDLE_TIMEOUT);
    while (!target.activity().looksDone() || !target.shows(generator.lastEvents())) {
      contender.requireRunning();
      if (Instant.now().isAfter(end)) {
        throw new IllegalStateException(contender.name() + " has not written the last changes.");
      }
      Thread.sleep(POLL.toMillis());
    }
  }

  /** Waits until the target has all that the generator has made. */
  void awaitRows(BenchContender contender, Instant started, EventGenerator generator)
      throws Exception {
    awaitResult(contender, started, cpu(contender), generator.checksum(), generator.lastEvents());
  }
}
