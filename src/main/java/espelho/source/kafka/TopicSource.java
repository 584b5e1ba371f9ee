package espelho.source.kafka;

import espelho.model.SourceEvent;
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
record TopicSource(
    Clients clients, List<String> topics, TopicIdentity identity, MessageFormats formats)
    implements Source<SourceEvent, KafkaPartitionSplit, Assignments> {
  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<SourceEvent, KafkaPartitionSplit> createReader(SourceReaderContext context) {
    return TopicReader.create(this, context);
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, Assignments> createEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context) {
    return restoreEnumerator(context, new Assignments(TopicIdentity.NONE));
  }

  @Override
  public SplitEnumerator<KafkaPartitionSplit, Assignments> restoreEnumerator(
      SplitEnumeratorContext<KafkaPartitionSplit> context, Assignments restored) {
    return new PartitionEnumerator(this, context, restored);
  }

  @Override
  public SimpleVersionedSerializer<KafkaPartitionSplit> getSplitSerializer() {
    return new KafkaPartitionSplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<Assignments> getEnumeratorCheckpointSerializer() {
    return new Assignments.Serializer();
  }
}
