package espelho.lab.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.lab.pipeline.PipelineYaml;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The flat messages of Orders, read with the mask {@code hash} on one column. */
final class HashedMessages implements MessageLayout {
  static final String NAME = "hashed";
  static final String COLUMN = "customer";

  private static final String KEY = "the-benchmarks-key-which-hides-nothing";
  private static final String ALGORITHM = "HmacSHA256";

  /** What the target should hold, computed without the code under test. */
  static String hash(String text) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(KEY.getBytes(UTF_8), ALGORITHM));
      return HexFormat.of().formatHex(mac.doFinal(text.getBytes(UTF_8)));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public ProducerRecord<byte[], byte[]> message(String topic, RowEvent event) {
    return TableLayout.HASHED_ORDERS.message(topic, event);
  }

  @Override
  public void configure(PipelineYaml pipeline) {
    String table = TableLayout.SOURCE_SCHEMA + "." + TableLayout.HASHED_ORDERS.tables.get(0);
    pipeline
        .set("mask_key", pipeline.secret("mask", KEY))
        .tableSetting(table, "masks", Map.of(COLUMN, "hash"));
  }
}
