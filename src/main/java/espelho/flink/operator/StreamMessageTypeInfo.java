package espelho.flink.operator;

import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/** Makes Flink serialize messages with {@link StreamMessageSerializer}, and never with Kryo. */
public final class StreamMessageTypeInfo extends TypeInformation<StreamMessage> {

  private static final long serialVersionUID = 1L;

  @Override
  @SuppressWarnings("deprecation") // Still abstract in Flink 1.20.
  public TypeSerializer<StreamMessage> createSerializer(ExecutionConfig config) {
    return new StreamMessageSerializer();
  }

  @Override
  public Class<StreamMessage> getTypeClass() {
    return StreamMessage.class;
  }

  @Override
  public boolean isBasicType() {
    return false;
  }

  @Override
  public boolean isTupleType() {
    return false;
  }

  @Override
  public boolean isKeyType() {
    return false;
  }

  @Override
  public int getArity() {
    return 1;
  }

  @Override
  public int getTotalFields() {
    return 1;
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof StreamMessageTypeInfo;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof StreamMessageTypeInfo;
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  @Override
  public String toString() {
    return "Message";
  }
}
