package espelho.lab.soak;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.pipeline.PipelineYaml;
import java.util.List;
import java.util.Optional;

/** Where the bank's transactions are made, and how a job reads them. */
interface SoakSource extends AutoCloseable {
  /** Fills in the pipeline's source, which the job reaches through the proxy. */
  void describe(PipelineYaml pipeline);

  FaultProxy proxy();

  void commit(List<AccountChange> transaction);

  /** Whether a reader is promised whole transactions. */
  boolean keepsTransactions();

  Optional<KafkaBroker> broker();

  @Override
  void close();
}
