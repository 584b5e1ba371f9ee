package espelho.lab.kafka;

import espelho.lab.ExternalCommand;
import espelho.lab.PortAllocator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Utils;

/**
 * A real single-node KRaft broker in its own process, on loopback, in a temporary folder. Its
 * PLAINTEXT listener allows everything; its SASL_SSL listener enforces ACLs.
 */
public final class KafkaBroker implements AutoCloseable {
  private static final String HOST = "127.0.0.1";
  private static final int MAX_MESSAGE_BYTES = 128 << 20;
  private static final long START_SECONDS = 90;
  private static KafkaBroker shared;

  private final Path home;
  private final BrokerSecurity security;
  private final String plainAddress;
  private final String secureAddress;
  private final int proxiedPort;
  private final AtomicInteger topics = new AtomicInteger();
  private volatile Process process;
  private Admin admin;
  private Producer<byte[], byte[]> producer;

  private KafkaBroker(OptionalInt proxyPort) throws IOException, InterruptedException {
    home = Files.createTempDirectory("espelho-kafka-");
    Runtime.getRuntime().addShutdownHook(new Thread(this::remove, "kafka-cleanup"));
    security = new BrokerSecurity(home);
    plainAddress = HOST + ":" + PortAllocator.free();
    secureAddress = HOST + ":" + PortAllocator.free();
    proxiedPort = PortAllocator.free();
    writeSettings(HOST + ":" + PortAllocator.free(), proxyPort.orElse(proxiedPort));
    launch();
  }

  public static KafkaBroker start() {
    return start(OptionalInt.empty());
  }

  /** Starts a broker whose listener on {@link #proxiedPort()} advertises the proxy's port. */
  public static KafkaBroker startBehind(int proxyPort) {
    return start(OptionalInt.of(proxyPort));
  }

  private static KafkaBroker start(OptionalInt proxyPort) {
    try {
      return new KafkaBroker(proxyPort);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  /** One broker for the whole JVM, which ends with it. Do not close it. */
  public static synchronized KafkaBroker shared() {
    if (shared == null) {
      shared = start();
    }
    return shared;
  }

  public String bootstrapServers() {
    return plainAddress;
  }

  public int proxiedPort() {
    return proxiedPort;
  }

  public String secureBootstrapServers() {
    return secureAddress;
  }

  /**
   * What a client needs for {@link #secureBootstrapServers()}; see {@link TestTopic#grantRead()}.
   */
  public Map<String, String> secureClientProperties() {
    return security.clientProperties();
  }

  /** Creates a topic with a generated, unique name. */
  public TestTopic createTopic(int partitions) {
    return createTopic("topic-" + topics.incrementAndGet(), partitions, Map.of());
  }

  public TestTopic createTopic(String name, int partitions, Map<String, String> configs) {
    return TestTopic.create(this, name, partitions, configs);
  }

  /** Shared; do not close it. */
  public synchronized Admin admin() {
    if (admin == null) {
      admin = Admin.create(Map.of("bootstrap.servers", plainAddress, "retry.backoff.ms", "20"));
    }
    return admin;
  }

  /** A producer tuned for bulk writes, with these overrides. The caller closes it. */
  public Producer<byte[], byte[]> newProducer(Map<String, String> overrides) {
    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", plainAddress);
    settings.put("linger.ms", 20);
    settings.put("batch.size", 512 << 10);
    settings.put("retry.backoff.ms", 20);
    settings.put("max.request.size", MAX_MESSAGE_BYTES);
    settings.put("buffer.memory", (long) MAX_MESSAGE_BYTES);
    settings.putAll(overrides);
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  synchronized Producer<byte[], byte[]> producer() {
    if (producer == null) {
      producer = newProducer(Map.of());
    }
    return producer;
  }

  /** Closes the shared producer, whose metadata is stale after a topic changes. */
  synchronized void resetProducer() {
    if (producer != null) {
      producer.close(Duration.ZERO);
      producer = null;
    }
  }

  /** Kills the broker, keeping its data and its ports for {@link #restart()}. */
  public void stop() {
    if (process != null) {
      // Killing through the handle leaves standard input open; closing it would delete the data.
      process.toHandle().destroyForcibly();
      process.onExit().join();
    }
  }

  /** Kills the broker if it runs, and returns once it serves again. */
  public void restart() {
    stop();
    try {
      launch();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  /** Runs an action while the broker is suspended: connections stay open but get no response. */
  public void whileFrozen(Runnable action) {
    ExternalCommand.signal("STOP", process);
    try {
      action.run();
    } finally {
      ExternalCommand.signal("CONT", process);
    }
  }

  @Override
  public synchronized void close() {
    resetProducer();
    if (admin != null) {
      admin.close(Duration.ZERO);
    }
    remove();
  }

  private void remove() {
    stop();
    try {
      Utils.delete(home.toFile());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void writeSettings(String controllerAddress, int proxyPort) throws IOException {
    String clientListeners = "PLAINTEXT://" + plainAddress + ",SASL_SSL://" + secureAddress;
    String proxied = ",PROXIED://" + HOST + ":";
    Properties settings = new Properties();
    settings.putAll(security.brokerSettings());
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", "1");
    settings.put("log.dirs", home.resolve("data").toString());
    settings.put(
        "listeners",
        clientListeners + proxied + proxiedPort + ",CONTROLLER://" + controllerAddress);
    settings.put("advertised.listeners", clientListeners + proxied + proxyPort);
    settings.put(
        "listener.security.protocol.map",
        "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT");
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("controller.quorum.voters", "1@" + controllerAddress);
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("transaction.state.log.replication.factor", "1");
    settings.put("transaction.state.log.min.isr", "1");
    settings.put("transaction.state.log.num.partitions", "1");
    settings.put("group.initial.rebalance.delay.ms", "0");
    settings.put("group.min.session.timeout.ms", "100");
    settings.put("transaction.abort.timed.out.transaction.cleanup.interval.ms", "200");
    settings.put("message.max.bytes", String.valueOf(MAX_MESSAGE_BYTES));
    settings.put("socket.request.max.bytes", String.valueOf(2 * MAX_MESSAGE_BYTES));
    settings.put("log.cleaner.dedupe.buffer.size", String.valueOf(4 << 20));
    settings.put("log.cleaner.backoff.ms", "200");
    // A killed broker can register again only after its previous session has expired.
    settings.put("broker.heartbeat.interval.ms", "200");
    settings.put("broker.session.timeout.ms", "5000");
    try (Writer writer = Files.newBufferedWriter(home.resolve(BrokerMain.SETTINGS))) {
      settings.store(writer, null);
    }
  }

  private void launch() throws IOException, InterruptedException {
    Path ready = home.resolve(BrokerMain.READY);
    Path log = home.resolve("broker.log");
    Files.deleteIfExists(ready);
    ProcessBuilder builder =
        ExternalCommand.serverJvm(BrokerMain.class.getName(), home.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
    process = builder.start();
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(START_SECONDS);
    while (!Files.exists(ready)) {
      if (process.waitFor(25, TimeUnit.MILLISECONDS) || System.nanoTime() > deadline) {
        stop();
        throw new IOException("The Kafka broker did not start:\n" + Files.readString(log));
      }
    }
  }
}
