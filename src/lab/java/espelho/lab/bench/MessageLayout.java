package espelho.lab.bench;

import espelho.lab.pipeline.PipelineYaml;
import org.apache.kafka.clients.producer.ProducerRecord;

/** How a benchmark's events are written to Kafka. */
interface MessageLayout {
  ProducerRecord<byte[], byte[]> message(String topic, RowEvent event);

  /** What the results call Espelho when it reads these messages. */
  default String name() {
    return BenchContender.ESPELHO;
  }

  /** Adds the settings that read these messages. */
  default void configure(PipelineYaml pipeline) {}
}
