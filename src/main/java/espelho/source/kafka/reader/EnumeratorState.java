package espelho.source.kafka.reader;

import espelho.model.EspelhoException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * The enumerator's state.
 *
 * @param topics the topics that the readers' offsets belong to
 */
record EnumeratorState(TopicIdentity topics) {
  static final class Serializer implements SimpleVersionedSerializer<EnumeratorState> {
    /**
     * In version 1 the partitions that readers held followed the topics, and each was in one
     * reader's state. Now it may be in several, which a release that knows only 1 would all read.
     */
    private static final int VERSION = 2;

    @Override
    public int getVersion() {
      return VERSION;
    }

    @Override
    public byte[] serialize(EnumeratorState state) throws IOException {
      DataOutputSerializer out = new DataOutputSerializer(256);
      out.writeInt(state.topics().facts().size());
      for (Map.Entry<String, String> fact : state.topics().facts().entrySet()) {
        out.writeUTF(fact.getKey());
        out.writeUTF(fact.getValue());
      }
      return out.getCopyOfBuffer();
    }

    @Override
    public EnumeratorState deserialize(int version, byte[] bytes) throws IOException {
      if (version < 1 || version > VERSION) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "The Kafka source's state has format "
                + version
                + ", which this release cannot read. Run the release that wrote it.");
      }
      DataInputDeserializer in = new DataInputDeserializer(bytes);
      Map<String, String> facts = new HashMap<>();
      for (int left = in.readInt(); left > 0; left--) {
        facts.put(in.readUTF(), in.readUTF());
      }
      return new EnumeratorState(new TopicIdentity(facts));
    }
  }
}
