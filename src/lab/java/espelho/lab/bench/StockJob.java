package espelho.lab.bench;

import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Properties;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.cdc.connectors.sqlserver.source.SqlServerSourceBuilder;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.InstantiationUtil;

/**
 * The benchmark's "peer", which a user would write without Espelho: a stock Flink source chained to
 * flink-connector-jdbc's upsert sink. It needs no shuffle, since each key stays in one partition.
 * It exits when its standard input is closed.
 */
final class StockJob {
  /**
   * The peer's performance settings.
   *
   * @param flushMillis the longest that a partial batch waits; 0 leaves it to the checkpoint
   */
  record Tuning(int parallelism, int batchRows, int flushMillis, int heapGb)
      implements Serializable {
    static final int USUAL_HEAP_GB = 4;

    Tuning(int parallelism, int batchRows, int flushMillis) {
      this(parallelism, batchRows, flushMillis, USUAL_HEAP_GB);
    }

    @Override
    public String toString() {
      return "parallelism_%d.batch_%d.flush_%d.heap_%d"
          .formatted(parallelism, batchRows, flushMillis, heapGb);
    }
  }

  sealed interface Source extends Serializable {
    DataStream<StockJobRow> read(StreamExecutionEnvironment env, TableLayout layout);
  }

  record FromKafka(String brokers, String topic) implements Source {
    @Override
    public DataStream<StockJobRow> read(StreamExecutionEnvironment env, TableLayout layout) {
      return env.fromSource(
          KafkaSource.<StockJobRow>builder()
              .setBootstrapServers(brokers)
              .setTopics(topic)
              .setGroupId("peer")
              .setProperty("isolation.level", "read_committed")
              // The same fetches as Espelho's.
              .setProperty("fetch.max.wait.ms", "100")
              .setProperty("max.poll.records", "1000")
              .setProperty("fetch.max.bytes", String.valueOf(8 << 20))
              .setProperty("max.partition.fetch.bytes", String.valueOf(4 << 20))
              .setProperty("receive.buffer.bytes", "-1")
              .setDeserializer(new StockJobRow.FromJson(layout))
              .build(),
          WatermarkStrategy.noWatermarks(),
          "Kafka");
    }
  }

  record FromSqlServer(int port, String database) implements Source {
    @Override
    public DataStream<StockJobRow> read(StreamExecutionEnvironment env, TableLayout layout) {
      Properties debezium = new Properties();
      debezium.put("database.encrypt", "false");
      debezium.put("tombstones.on.delete", "false");
      debezium.put("poll.interval.ms", "100");
      return env.fromSource(
          new SqlServerSourceBuilder<StockJobRow>()
              .hostname(SqlServerStandIn.HOST)
              .port(port)
              .username(SqlServerStandIn.USER)
              .password(SqlServerStandIn.PASSWORD)
              .databaseList(database)
              .tableList(TableLayout.SOURCE_SCHEMA + "." + layout.tables.get(0))
              .splitSize(20_000)
              .debeziumProperties(debezium)
              .deserializer(new StockJobRow.FromDebezium(layout))
              .build(),
          WatermarkStrategy.noWatermarks(),
          "SQL Server");
    }
  }

  record Setup(
      Source source, TableLayout layout, String url, String user, String password, Tuning tuning)
      implements Serializable {
    static Setup of(
        Source source, TableLayout layout, TestDatabase target, int port, Tuning tuning) {
      String url =
          "jdbc:postgresql://%s:%d/%s?reWriteBatchedInserts=true&stringtype=unspecified&sslmode=disable"
              .formatted(PostgresServer.HOST, port, target.name());
      return new Setup(source, layout, url, target.user(), target.password(), tuning);
    }

    Path save(Path folder) throws IOException {
      return Files.write(folder.resolve("setup"), InstantiationUtil.serializeObject(this));
    }
  }

  private StockJob() {}

  public static void main(String[] arguments) throws Exception {
    Path file = Path.of(arguments[0]);
    Setup setup =
        InstantiationUtil.deserializeObject(
            Files.readAllBytes(file), StockJob.class.getClassLoader());
    Configuration flink =
        new Configuration()
            .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(1))
            .set(
                CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                file.resolveSibling("state").toUri().toString())
            .set(PipelineOptions.OBJECT_REUSE, true)
            .set(RestartStrategyOptions.RESTART_STRATEGY, "none")
            .set(RestOptions.BIND_ADDRESS, PostgresServer.HOST)
            .set(JobManagerOptions.BIND_HOST, PostgresServer.HOST)
            .set(TaskManagerOptions.BIND_HOST, PostgresServer.HOST);
    StreamExecutionEnvironment env =
        StreamExecutionEnvironment.createLocalEnvironment(setup.tuning().parallelism(), flink);
    setup.source().read(env, setup.layout()).addSink(new StockJobSink(setup));
    env.executeAsync()
        .getJobExecutionResult()
        .exceptionally(
            failure -> {
              failure.printStackTrace();
              Runtime.getRuntime().halt(1);
              return null;
            });
    System.in.transferTo(OutputStream.nullOutputStream());
    System.exit(0);
  }
}
