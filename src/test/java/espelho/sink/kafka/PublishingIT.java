package espelho.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.PipelineSettings;
import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import espelho.encode.TestMasks;
import espelho.flink.host.FlinkHost;
import espelho.job.CheckedPipeline;
import espelho.job.ReplicationJob;
import espelho.job.StartupChecks;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.CheckFindings;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.pipeline.registry.PipelineFile;
import espelho.pipeline.sink.kafka.KafkaTargetType;
import espelho.pipeline.source.sqlserver.SqlServerSourceType;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.InstantiationUtil;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole commands, from SQL Server to a topic. SQL Server is the stand-in. */
class PublishingIT {
  @TempDir Path folder;

  private final KafkaBroker broker = KafkaBroker.shared();
  private final TestTopic topic = broker.createTopic(3);
  private SqlServerStandIn server;
  private Database database;
  private Table item;
  private PipelineYaml pipeline;

  @BeforeEach
  void createSource() throws Exception {
    server = SqlServerStandIn.start();
    database = server.createDatabase("erp");
    item =
        database
            .table("dbo", "Item")
            .column("N", "int")
            .column("Code", "varchar(9)")
            .column("Secret", "int")
            .primaryKey("Code")
            .create();
    item.insert(1, "a", 7);
    database.cdc().enable(item);
    pipeline =
        RunningCommand.pipeline(folder)
            .from(server, database)
            .to(broker, topic)
            .target("properties", Map.of("session.timeout.ms", 600))
            .table("dbo.item", "code", null)
            .tableSetting("dbo.item", "exclude_columns", List.of("Secret"));
  }

  @AfterEach
  void closeSource() throws Exception {
    server.close();
  }

  @Test
  void eachKeysMessagesAreInOnePartitionOnceAndInOrderThroughStopsGrowthAndAnAddedTable() {
    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitOutput("publishes a load of dbo.item", "dbo.item: streaming");
      check().assertRefused("Another copy is already running");
      item.update(List.of("a"), Map.of("N", 2));
      item.update(List.of("a"), Map.of("N", 3));
      run.awaitThat(() -> assertThat(ConsumedMessage.in(topic)).hasSize(3));
      run.stop().assertDone("Stopped.");
    }
    topic.growTo(7);
    item.update(List.of("a"), Map.of("Code", "A"));
    Lsn last = Lsn.of(item.delete("A").bytes());
    Table other = database.table("sales", "item").column("id", "int").primaryKey("id").create();
    other.insert(5);
    database.cdc().enable(other);

    RunningCommand.catchUp(pipeline.table(other, null))
        .assertDone("Only the first 3 are used", "Caught up");

    Map<String, List<ConsumedMessage>> bySchema =
        ConsumedMessage.in(topic).stream()
            .collect(Collectors.groupingBy(message -> message.headers().get("schema")));
    List<ConsumedMessage> items = bySchema.get("dbo");
    assertThat(items)
        .extracting(ConsumedMessage::line)
        .containsExactly(
            "r dbo.Item {'Code':'a'} {'Code':'a','N':1}",
            "u dbo.Item {'Code':'a'} {'Code':'a','N':2}",
            "u dbo.Item {'Code':'a'} {'Code':'a','N':3}",
            "d dbo.Item {'Code':'a'} null",
            "c dbo.Item {'Code':'A'} {'Code':'A','N':3}",
            "d dbo.Item {'Code':'A'} null");
    assertThat(items).extracting(ConsumedMessage::partition).containsOnly(items.get(0).partition());
    assertThat(items.get(0).headers()).containsOnlyKeys("op", "schema", "table");
    assertThat("LSN " + items.get(5).headers().get("source_position")).isEqualTo(last.toString());
    assertThat(Instant.ofEpochMilli(Long.parseLong(items.get(5).headers().get("source_commit_ms"))))
        .isBetween(Instant.now().minus(Duration.ofHours(1)), Instant.now());
    assertThat(bySchema.get("sales"))
        .extracting(ConsumedMessage::line)
        .containsExactly("r sales.item {'id':5} {'id':5}");

    pipeline.tableSetting("dbo.item", "load_suffix", "2");
    check().assertRefused("already holds a snapshot of dbo.item", "Create a new topic");
    pipeline
        .tableSetting("dbo.item", "load_suffix", null)
        .tableSetting("dbo.item", "primary_key", "Code, N");
    check().assertRefused("another primary_key");
    pipeline
        .tableSetting("dbo.item", "primary_key", "Code")
        .target("topic", broker.createTopic(1).name());
    check().assertRefused("began with another target");
    pipeline.set("group_id_suffix", "2");
    check().assertDone("publishes a load of 2 tables");
    pipeline.target("topic", topic.name());
    check().assertRefused("already holds messages", "Create a new topic");
  }

  @Test
  void checkListsWhatIsWrongWithTheTopicAndTheTablesAtOnce() {
    Table wide =
        database
            .table("dbo", "wide")
            .column("id", "int")
            .column("body", "nvarchar(max)")
            .computed("twice", "int", row -> 2)
            .primaryKey("id")
            .create();
    database.cdc().enable(wide);
    topic.configure("cleanup.policy", "compact");
    topic.configure("max.message.bytes", "100000");
    pipeline
        .table(wide, null)
        .table("dbo.absent", "id", null)
        .tableSetting("dbo.item", "primary_key", "Cod")
        .target("properties", Map.of("transaction.timeout.ms", 3_600_000));

    check()
        .assertRefused(
            "is compacted",
            "transaction.max.timeout.ms",
            "up to 100000 bytes, and a row of dbo.wide",
            "Column twice of dbo.wide is computed",
            "has no table dbo.absent",
            "dbo.item has no column Cod.");
    pipeline.target("topic", "absent");
    check().assertRefused("Topic absent does not exist");
    assertThat(topic.endOffset(0)).isZero();
  }

  @Test
  void theGrantsThatCheckNamesAreEnoughAndNoSecretIsStored() throws Exception {
    Map<String, String> properties = new HashMap<>(broker.secureClientProperties());
    String login = properties.get("sasl.jaas.config");
    properties.put("sasl.jaas.config", pipeline.secret("login", login));
    pipeline
        .target("bootstrap_servers", broker.secureBootstrapServers())
        .target("properties", properties);
    String name = "espelho-publisher-" + topic.name();

    topic.grantRead();
    check().assertRefused("lacks [WRITE, DESCRIBE_CONFIGS]", "READ on group " + name);
    topic.grant(AclOperation.WRITE);
    topic.grant(AclOperation.DESCRIBE_CONFIGS);
    check()
        .assertRefused(
            "not authorized to use its transactional ids", "not authorized to use its group");
    topic.grant(
        AclOperation.WRITE,
        new ResourcePattern(ResourceType.TRANSACTIONAL_ID, name, PatternType.PREFIXED));
    topic.grant(
        AclOperation.READ, new ResourcePattern(ResourceType.GROUP, name, PatternType.LITERAL));
    RunningCommand.catchUp(pipeline).assertDone();
    assertThat(ConsumedMessage.lines(topic))
        .containsExactly("r dbo.Item {'Code':'a'} {'Code':'a','N':1}");

    assertThat(jobGraph())
        .contains(properties.get("sasl.jaas.config"))
        .doesNotContain(login, SqlServerStandIn.PASSWORD);
  }

  @Test
  void onlyMaskedValuesArePublishedAndTheKeyStaysOutOfTheJobGraph() throws Exception {
    Table person =
        database
            .table("dbo", "Person")
            .column("Id", "bigint not null")
            .column("Cpf", "varchar(14)")
            .primaryKey("Id")
            .create();
    person.insert(42L, TestMasks.CPF);
    database.cdc().enable(person);
    pipeline
        .withoutTable("dbo.item")
        .set("mask_key", pipeline.secret("mask", TestMasks.KEY))
        .table(person, null)
        .tableSetting("dbo.Person", "masks", Map.of("id", "hash", "Cfp", "redact"));
    check().assertRefused("has no column Cfp, which has a mask", "Did you mean Cpf?");

    pipeline.tableSetting(
        "dbo.Person", "masks", Map.of("id", "hash", "cpf", Map.of("keep_last", 2)));
    RunningCommand.catchUp(pipeline).assertDone();
    person.delete(42L);
    RunningCommand.catchUp(pipeline).assertDone();

    String key = "{'Id':'" + TestMasks.HASH_OF_42 + "'";
    assertThat(ConsumedMessage.lines(topic))
        .containsExactly(
            "r dbo.Person " + key + "} " + key + ",'Cpf':'************09'}",
            "d dbo.Person " + key + "} null");
    assertThat(TestMasks.contents(pipeline.stateDir()))
        .doesNotContain(TestMasks.CPF, TestMasks.KEY);
    assertThat(jobGraph()).contains("SecretMaskKey").doesNotContain(TestMasks.KEY);
  }

  @Test
  void settingsThatCannotApplyToATopicAreRefusedWithTheirLines() {
    pipeline
        .set("column_naming", "snake_case")
        .set("on_bad_record", "dead_letter")
        .target("properties", Map.of("acks", "1"))
        .tableSetting("dbo.item", "target_table", "item")
        .tableSetting("dbo.item", "mode", "history")
        .tableSetting("dbo.item", "initial_load", "staged");

    FinishedCommand refused =
        check().assertRefused("acks cannot be set", "Set it in the pipeline that reads the topic");

    for (String key :
        List.of("column_naming", "on_bad_record", "target_table", "mode", "initial_load")) {
      assertThat(refused.output())
          .contains(key + " does not apply when the target is a Kafka topic");
    }
    pipeline =
        new PipelineYaml("relay", folder)
            .from(broker, topic)
            .to(broker, topic)
            .table("dbo.item", "id", null);
    check().assertRefused("type must be sqlserver_cdc");
  }

  private FinishedCommand check() {
    return RunningCommand.start("check", pipeline.write()).end();
  }

  private String jobGraph() throws IOException {
    CheckFindings findings = new CheckFindings();
    FlinkHost host = FlinkHost.embedded(new Configuration());
    PipelineSettings settings =
        PipelineFile.read(Path.of(pipeline.write()), findings).orElseThrow();
    CheckedPipeline checked =
        new StartupChecks(
                settings,
                new SqlServerSourceType().changeSource(settings),
                new KafkaTargetType(),
                host,
                false,
                findings)
            .check()
            .orElseThrow();
    ReplicationJob.define(host.env(), checked, LogPositions.NONE, false);
    byte[] graph = InstantiationUtil.serializeObject(host.env().getStreamGraph().getJobGraph());
    return new String(graph, StandardCharsets.ISO_8859_1);
  }
}
