package espelho.lab.bench;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;

/** The source of a {@link ReloadRun}, which holds the reloaded table and the streaming one. */
interface ReloadSource extends AutoCloseable {
  void configure(PipelineYaml pipeline);

  void create(TableLayout layout, Iterable<RowEvent> rows);

  /** Writes changes of a table that was created, in one transaction if the source has them. */
  void write(TableLayout layout, List<RowEvent> changes);

  /** The number of the log that has this change. The job commits each log in order. */
  int logOf(RowEvent change);

  @Override
  void close();

  /** Both tables share a topic, so the reload reads the partitions that the stream is reading. */
  final class Kafka implements ReloadSource {
    private final KafkaBroker broker;
    private final TestTopic topic;
    private final Producer<byte[], byte[]> producer;

    Kafka(KafkaBroker broker) {
      this.broker = broker;
      topic = broker.createTopic(KafkaContender.PARTITIONS);
      producer = broker.newProducer(Map.of("linger.ms", "5"));
    }

    @Override
    public void configure(PipelineYaml pipeline) {
      pipeline.from(broker, topic).source("unmapped_tables", "skip");
    }

    @Override
    public void create(TableLayout layout, Iterable<RowEvent> rows) {
      rows.forEach(row -> producer.send(layout.message(topic.name(), row)));
      producer.flush();
    }

    @Override
    public void write(TableLayout layout, List<RowEvent> changes) {
      changes.forEach(change -> producer.send(layout.message(topic.name(), change)));
    }

    @Override
    public int logOf(RowEvent change) {
      return KafkaContender.partitionOf(change);
    }

    @Override
    public void close() {
      producer.close();
      topic.delete();
    }
  }

  /** Both tables are in one database of the SQL Server stand-in. */
  final class StandIn implements ReloadSource {
    private final SqlServerStandIn server = SqlServerStandIn.start();
    private final Database database = server.createDatabase("bench");
    private final Map<TableLayout, StandInTable> tables = new EnumMap<>(TableLayout.class);

    @Override
    public void configure(PipelineYaml pipeline) {
      pipeline.from(server, database);
    }

    @Override
    public void create(TableLayout layout, Iterable<RowEvent> rows) {
      tables.put(layout, new StandInTable(database, layout, rows));
    }

    @Override
    public void write(TableLayout layout, List<RowEvent> changes) {
      tables.get(layout).write(changes);
    }

    @Override
    public int logOf(RowEvent change) {
      return 0;
    }

    @Override
    public void close() {
      server.close();
    }
  }
}
