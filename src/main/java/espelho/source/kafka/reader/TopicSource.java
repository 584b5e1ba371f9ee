package espelho.source.kafka.reader;

import espelho.connector.kafka.SourceClientFactory;
import espelho.flink.compat.KafkaSourceReaderShim;
import espelho.flink.compat.KafkaSourceShim;
import espelho.model.SourceEvent;
import espelho.source.kafka.format.MessageFormatFactory;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/**
 * The Flink source for Kafka: the connector's reader and splits, with Espelho's own enumerator. The
 * stock {@code KafkaSource} is unsuitable: it starts a partition at whatever offset is earliest by
 * then, follows a recreated topic, keeps reading a topic that is not listed, and cannot tell a dead
 * broker from an idle one.
 */
public record TopicSource(
    SourceClientFactory clients,
    List<String> topics,
    TopicIdentity identity,
    MessageFormatFactory formats)
    implements KafkaSourceShim<SourceEvent, TopicIdentity> {
  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public KafkaSourceReaderShim<SourceEvent> createReader(SourceReaderContext context) {
    return TopicReader.create(this, context);
  }

  @Override
  public <SplitT extends SourceSplit> SplitEnumerator<SplitT, TopicIdentity> enumerator(
      SplitEnumeratorContext<SplitT> context, @Nullable TopicIdentity restored) {
    return new PartitionEnumerator<>(
        this, context, restored == null ? TopicIdentity.NONE : restored);
  }

  @Override
  public SimpleVersionedSerializer<TopicIdentity> getEnumeratorCheckpointSerializer() {
    return new EnumeratorStateSerializer();
  }
}
