package espelho.source.kafka.reader;

import espelho.connector.kafka.ClientProperties;
import espelho.model.SourceEvent;
import espelho.source.kafka.format.MessageFormatFactory;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitSerializer;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * The Kafka connector's reader and splits, under an enumerator of our own. {@code KafkaSource} will
 * not do: it starts a partition at whatever is earliest by then, follows a topic that was created
 * again, goes on reading one that is no longer listed, and takes a dead broker for a quiet one.
 */
public record TopicSource(
    ClientProperties clients,
    List<String> topics,
    TopicIdentity identity,
    MessageFormatFactory formats)
    implements Source<SourceEvent, KafkaPartitionSplit, EnumeratorState> {
  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<SourceEvent, KafkaPartitionSplit> createReader(SourceReaderContext context) {
    return TopicReader.create(this, context);
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, EnumeratorState> createEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context) {
    return restoreEnumerator(context, new EnumeratorState(TopicIdentity.NONE));
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, EnumeratorState> restoreEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context, EnumeratorState restored) {
    return new PartitionEnumerator(this, context, restored);
  }

  @Override
  public SimpleVersionedSerializer<KafkaPartitionSplit> getSplitSerializer() {
    return new KafkaPartitionSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<EnumeratorState> getEnumeratorCheckpointSerializer() {
    return new EnumeratorState.Serializer();
  }
}
