package espelho.lab.bench;

import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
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

  private final TableLayout layout;
  private final MessageLayout messages;
  private final Producer<byte[], byte[]> producer;
  private final LatencyProxy latencyProxy;
  private final Path folder;
  private TestTopic topic;

  /** The last run reads it until the next one starts. */
  private TestTopic earlierTopic;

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
    // A run's load is what has been committed to its topic when it starts. So the rows come first,
    // and the clock starts when the run begins to read them.
    deleteEarlierTopic();
    earlierTopic = topic;
    topic = servers.broker().createTopic(PARTITIONS);
    prepare(rows).run();
    PipelineYaml pipeline = pipeline().set("group_id_suffix", String.valueOf(++loads));
    return new Start() {
      @Override
      public void run() throws Exception {
        begin();
      }

      @Override
      public Instant begin() throws Exception {
        return job.run(pipeline);
      }
    };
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

  private void deleteEarlierTopic() {
    if (earlierTopic != null) {
      earlierTopic.delete();
    }
  }

  @Override
  public void close() throws Exception {
    try (target;
        latencyProxy;
        producer) {
      if (job != null) {
        job.close();
      }
      deleteEarlierTopic();
      topic.delete();
    }
  }
}
