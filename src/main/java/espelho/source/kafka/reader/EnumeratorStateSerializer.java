package espelho.source.kafka.reader;

import espelho.model.EspelhoException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Serializes the enumerator's state: the topics that the readers' offsets belong to. */
final class EnumeratorStateSerializer implements SimpleVersionedSerializer<TopicIdentity> {
  /**
   * Version 1 also listed the assigned partitions, each held by one reader. In version 2 a
   * partition may be in several readers' state, and a release that knows only version 1 would read
   * it in each.
   */
  private static final int VERSION = 2;

  @Override
  public int getVersion() {
    return VERSION;
  }

  @Override
  public byte[] serialize(TopicIdentity topics) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(topics.entries().size());
    for (Map.Entry<String, String> entry : topics.entries().entrySet()) {
      out.writeUTF(entry.getKey());
      out.writeUTF(entry.getValue());
    }
    return bytes.toByteArray();
  }

  @Override
  public TopicIdentity deserialize(int version, byte[] bytes) throws IOException {
    if (version < 1 || version > VERSION) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The Kafka source's state has format %s, which this release cannot read. Run the release that wrote it."
              .formatted(version));
    }
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    Map<String, String> entries = new HashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      entries.put(in.readUTF(), in.readUTF());
    }
    return new TopicIdentity(entries);
  }
}
