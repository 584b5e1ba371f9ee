package espelho.lab.bench;

import java.io.IOException;

/** A contender that is a Flink job, in a process of its own. */
abstract class JobContender implements BenchContender {
  final BenchServers servers;

  /** The peer's tuning, or null if this contender is Espelho. */
  final StockJob.Tuning tuning;

  final BenchTarget target;

  /** Null until it is launched. */
  JobProcess job;

  JobContender(BenchServers servers, StockJob.Tuning tuning, BenchTarget target) {
    this.servers = servers;
    this.tuning = tuning;
    this.target = target;
  }

  @Override
  public String name() {
    return tuning == null ? ESPELHO : PEER;
  }

  @Override
  public BenchTarget target() {
    return target;
  }

  @Override
  public ProcessHandle client() {
    return job.process().toHandle();
  }

  @Override
  public void requireRunning() throws IOException {
    job.requireRunning();
  }
}
