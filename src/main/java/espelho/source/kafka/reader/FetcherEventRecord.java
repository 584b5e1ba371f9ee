package espelho.source.kafka.reader;

import espelho.model.SourceEvent;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** An event of the fetcher's own, in line with the messages. Its offset is the last one passed. */
final class FetcherEventRecord extends ConsumerRecord<byte[], byte[]> {
  static final long NOTHING_PASSED = -1;

  private static final byte[] NOTHING = new byte[0];

  private final SourceEvent event;

  FetcherEventRecord(TopicPartition partition, long offset, SourceEvent event) {
    super(partition.topic(), partition.partition(), offset, NOTHING, NOTHING);
    this.event = event;
  }

  SourceEvent event() {
    return event;
  }
}
