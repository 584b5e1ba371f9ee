package espelho.lab.bench;

import espelho.commit.store.MarkerStore;
import espelho.commit.store.MarkerTableEntry;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.state.directory.StateDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;

/**
 * A job that reads a topic. Events wait in an open Kafka transaction, so committing it hands a
 * running job its whole backlog at one instant.
 */
final class KafkaContender extends JobContender {
  static final int PARTITIONS = 4;

  private static final String PIPELINE = "bench";
  private static final Duration START_TIMEOUT = Duration.ofMinutes(2);

  private final TableLayout layout;
  private final MessageLayout messages;
  private final Producer<byte[], byte[]> producer;
  private final LatencyProxy latencyProxy;
  private final Path folder;
  private TestTopic topic;
  private int loads;

  /** {@link #launch} starts the job. Null {@code messages} are the layout's own flat ones. */
  KafkaContender(
      BenchServers servers, BenchWorkload workload, BenchJob kind, MessageLayout messages)
      throws IOException, SQLException {
    super(servers, kind, new BenchTarget(servers.postgres(), workload.layout()));
    layout = workload.layout();
    this.messages = messages == null ? layout::message : messages;
    latencyProxy =
        workload.roundTrip().isZero()
            ? null
            : new LatencyProxy(servers.postgres().port(), workload.roundTrip());
    folder = servers.newFolder();
    topic = servers.broker().createTopic(PARTITIONS);
    producer =
        servers
            .broker()
            .newProducer(
                Map.of("transactional.id", topic.name(), "transaction.timeout.ms", "900000"));
    producer.initTransactions();
  }

  static int partitionOf(RowEvent event) {
    return BuiltInPartitioner.partitionForKey(TableLayout.messageKey(event), PARTITIONS);
  }

  void launch() throws IOException {
    if (kind.isPeer()) {
      StockJob.Source source =
          new StockJob.FromKafka(servers.broker().bootstrapServers(), topic.name());
      job =
          JobProcess.peer(
              StockJob.Setup.of(source, layout, target.database(), port(), kind.tuning()), folder);
    } else if (kind.rebuildsIndexes()) {
      job = JobProcess.warmEspelho(folder, servers.javaFlags());
    } else {
      job = JobProcess.espelho(pipeline(), folder, servers.javaFlags());
    }
  }

  /** Sends events as they come, outside any transaction. */
  void send(Iterable<RowEvent> events) {
    try (Producer<byte[], byte[]> live = servers.broker().newProducer(Map.of("linger.ms", "5"))) {
      events.forEach(event -> live.send(messages.message(topic.name(), event)));
    }
  }

  @Override
  public Start prepareLoad(Iterable<RowEvent> rows) throws Exception {
    target.truncate();
    if (!kind.rebuildsIndexes()) {
      return prepare(rows);
    } else if (kind.isPeer()) {
      target.dropIndexes();
      return prepare(rows);
    }
    // A run's load is what its topic has at the start, which includes an open transaction.
    TestTopic earlier = topic;
    topic = servers.broker().createTopic(PARTITIONS);
    Start start = prepare(rows);
    String suffix = String.valueOf(++loads);
    PipelineYaml pipeline = pipeline().set("group_id_suffix", suffix);
    job.run(pipeline);
    awaitLoading(pipeline, suffix);
    earlier.delete();
    return start;
  }

  @Override
  public boolean leavesIndexesToBuild() {
    return kind.isPeer() && kind.rebuildsIndexes();
  }

  @Override
  public Start prepare(Iterable<RowEvent> events) {
    producer.beginTransaction();
    events.forEach(event -> producer.send(messages.message(topic.name(), event)));
    producer.flush();
    return producer::commitTransaction;
  }

  private int port() {
    return latencyProxy == null ? servers.postgres().port() : latencyProxy.port();
  }

  private PipelineYaml pipeline() {
    PipelineYaml pipeline =
        new PipelineYaml(PIPELINE, folder)
            .from(servers.broker(), topic)
            .to(target.database())
            .target("port", port());
    layout.tables.forEach(
        table -> pipeline.table(TableLayout.SOURCE_SCHEMA + "." + table, "id", table));
    messages.configure(pipeline);
    servers.configure(pipeline, kind.settings());
    return pipeline;
  }

  private void awaitLoading(PipelineYaml pipeline, String suffix) throws Exception {
    MarkerStore markers = StateDirectory.of(pipeline.stateDir().toString(), PIPELINE).markers();
    for (Instant end = Instant.now().plus(START_TIMEOUT); Instant.now().isBefore(end); ) {
      job.requireRunning();
      if (markers
          .read()
          .flatMap(marker -> marker.replicaOf(suffix))
          .filter(replica -> !replica.tablesAt(MarkerTableEntry.Stage.LIVE).isEmpty())
          .isPresent()) {
        return;
      }
      Thread.sleep(50);
    }
    throw new IllegalStateException("The load did not begin:\n" + Files.readString(job.log()));
  }

  @Override
  public void close() throws Exception {
    try (target;
        latencyProxy;
        producer) {
      if (job != null) {
        job.close();
      }
      topic.delete();
    }
  }
}
