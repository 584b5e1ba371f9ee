package espelho.lab.bench;

import espelho.lab.pipeline.PipelineYaml;
import org.apache.kafka.clients.producer.ProducerRecord;

/** How a benchmark's events are written to Kafka. */
interface MessageLayout {
  ProducerRecord<byte[], byte[]> message(String topic, RowEvent event);

  /** Adds the settings that read these messages. */
  default void configure(PipelineYaml pipeline) {}
}
