package espelho.source.kafka.reader;

import espelho.model.SourceEvent;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Carries a progress or health event from the fetcher to the reader, in order with the messages.
 * Its offset is the last one that the fetcher has passed.
 */
final class FetcherEventRecord extends ConsumerRecord<byte[], byte[]> {
  static final long NO_PROGRESS = -1;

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
