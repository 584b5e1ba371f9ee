package espelho.lab.kafka;

import java.io.IOException;
import java.io.OutputStream;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/**
 * The main class of the broker's JVM. It exits when its standard input closes, so it never outlives
 * its parent.
 */
final class BrokerMain {
  static final String SETTINGS = "server.properties";
  static final String READY = "ready";

  private BrokerMain() {}

  public static void main(String[] arguments) throws IOException {
    Path home = Path.of(arguments[0]);
    try {
      start(home);
    } catch (IOException | RuntimeException e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
    Files.createFile(home.resolve(READY));
    System.in.transferTo(OutputStream.nullOutputStream());
    try {
      Utils.delete(home.toFile());
    } finally {
      Runtime.getRuntime().halt(0);
    }
  }

  private static void start(Path home) throws IOException {
    Path file = home.resolve(SETTINGS);
    if (!Files.exists(home.resolve("data"))) {
      String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + file};
      StorageTool.execute(format, System.out);
    }
    Properties settings = new Properties();
    try (Reader reader = Files.newBufferedReader(file)) {
      settings.load(reader);
    }
    new KafkaRaftServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM).startup();
  }
}
