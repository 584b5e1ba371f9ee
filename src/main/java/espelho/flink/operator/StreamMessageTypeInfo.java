package espelho.flink.operator;

import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;

/** Makes Flink serialize messages with {@link StreamMessageSerializer}, and never with Kryo. */
public final class StreamMessageTypeInfo extends GenericTypeInfo<StreamMessage> {

  private static final long serialVersionUID = 1L;

  public StreamMessageTypeInfo() {
    super(StreamMessage.class);
  }

  @Override
  public TypeSerializer<StreamMessage> createSerializer(SerializerConfig config) {
    return new StreamMessageSerializer();
  }
}
