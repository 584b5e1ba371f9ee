package espelho.lab.bench;

import java.io.IOException;

/** A contender that is a Flink job, in a process of its own. */
abstract class JobContender implements BenchContender {
  final BenchServers servers;

  final BenchJob kind;

  final BenchTarget target;

  /** Null until it is launched. */
  JobProcess job;

  JobContender(BenchServers servers, BenchJob kind, BenchTarget target) {
    this.servers = servers;
    this.kind = kind;
    this.target = target;
  }

  @Override
  public String name() {
    return kind.name();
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
