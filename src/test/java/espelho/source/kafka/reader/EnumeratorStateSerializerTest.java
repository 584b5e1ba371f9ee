package espelho.source.kafka.reader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.Map;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.junit.jupiter.api.Test;

class EnumeratorStateSerializerTest {
  private static final TopicIdentity STATE = new TopicIdentity(Map.of("topic/erp", "an id"));

  private final EnumeratorStateSerializer serializer = new EnumeratorStateSerializer();

  @Test
  void bothVersionsOpenAndALaterOneIsRefused() throws IOException {
    DataOutputSerializer first = new DataOutputSerializer(64);
    first.writeInt(1);
    first.writeUTF("topic/erp");
    first.writeUTF("an id");
    first.writeInt(1);
    first.writeUTF("erp");
    first.writeInt(0);
    byte[] current = serializer.serialize(STATE);

    assertThat(serializer.deserialize(1, first.getCopyOfBuffer())).isEqualTo(STATE);
    assertThat(serializer.deserialize(2, current)).isEqualTo(STATE);
    assertThatThrownBy(() -> serializer.deserialize(3, current)).hasMessageContaining("format 3");
  }
}
