package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Messages that fit in one fetch as they are stored, and not in the heap once decompressed. */
class CompressedBacklogIT extends KafkaFixture {
  @ParameterizedTest(name = "{0}: {1} messages of {2} KiB")
  @CsvSource({"zstd, 800, 512", "gzip, 24, 12288"})
  void theHeapNeededDoesNotDependOnTheRatio(String codec, int messages, int kibibytes)
      throws Exception {
    String padding = " ".repeat(kibibytes << 10);
    try (Producer<byte[], byte[]> producer =
        KafkaBroker.shared().newProducer(Map.of("compression.type", codec))) {
      for (int id = 1; id <= messages; id++) {
        // Small ones come first, so that no guess from the sizes so far would do.
        String line = book("c", id, "title") + (id <= 4 ? "" : padding);
        producer.send(TestMessage.of(line).toPartition(id % 2).toRecord(topic.name()));
      }
    }

    try (RunningCommand run =
        RunningCommand.startJar("-Xmx256m", "run", pipeline.write(), "--until-caught-up")) {
      run.end().assertDone("Caught up");
    }
    assertThat(replica.rows("select count(*), max(id) from book"))
        .containsExactly(messages + "|" + messages);
  }
}
