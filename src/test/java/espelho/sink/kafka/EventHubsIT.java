package espelho.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import espelho.lab.ProjectPaths;
import espelho.lab.kafka.EventHubsStandIn;
import espelho.lab.kafka.EventHubsStandIn.Tier;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.record.CompressionType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole commands that publish to and read from Event Hubs. It and SQL Server are stand-ins. */
class EventHubsIT {
  @TempDir Path folder;

  private final KafkaBroker broker = KafkaBroker.shared();
  private final TestTopic topic = broker.createTopic(6);
  private final SqlServerStandIn server = SqlServerStandIn.start();
  private final Database database = server.createDatabase("erp");
  private final Table item = captured("item");
  private EventHubsStandIn hubs;
  private PipelineYaml publisher;

  @BeforeEach
  void describeThePublisher() {
    publisher =
        RunningCommand.pipeline(folder.resolve("publisher"))
            .from(server, database)
            .to(broker, topic)
            .target("properties", Map.of("session.timeout.ms", 600))
            .table(item, null);
  }

  @AfterEach
  void closeServers() {
    hubs.close();
    server.close();
  }

  @Test
  void aTableIsPublishedWithGzipAndReadAndBothResume() {
    connectTo(new EventHubsStandIn(broker, Tier.PREMIUM));
    TestDatabase replica =
        PostgresServer.shared().createDatabase("create table item (id int primary key, body text)");
    PipelineYaml reader = readerInto(replica);
    item.insert(1, "one");
    item.insert(2, "two");

    RunningCommand.catchUp(publisher).assertDone("a row of dbo.item can be larger", "gives no ids");
    RunningCommand.catchUp(reader).assertDone("If it is compacted", "gives no ids");
    item.update(List.of(1), Map.of("body", "first"));
    item.delete(2);
    RunningCommand.catchUp(publisher).assertDone();
    assertThat(RunningCommand.catchUp(reader).assertDone().output()).doesNotContain("no ids");

    assertThat(hubs.receivedCompressions()).containsExactly(CompressionType.GZIP);
    assertThat(ConsumedMessage.in(topic)).hasSize(4);
    assertThat(replica.rows("table item")).containsExactly("1|first");
    assertThat(RunningCommand.start("status", reader.write()).end().output())
        .contains("dbo.item")
        .doesNotContain("support");

    topic.delete();
    broker.createTopic(topic.name(), 6, Map.of());
    check(publisher).assertRefused("is empty, though this pipeline has published to it");
    check(reader).assertRefused("its log was cut back");
  }

  @Test
  void withoutCompressionFullBatchesStillFitInARequest() {
    connectTo(
        new EventHubsStandIn(broker, Tier.PREMIUM)
            .without(CompressionType.GZIP)
            .describing("cleanup.policy"));
    database.transaction(
        transaction -> {
          for (int id = 0; id < 600; id++) {
            transaction.insert(item, id, "x".repeat(8000));
          }
        });

    RunningCommand.catchUp(publisher).assertDone("up to 1000000 bytes", "max.request.size");

    assertThat(hubs.receivedCompressions()).containsExactly(CompressionType.NONE);
    assertThat(hubs.oversizedRequests()).isZero();
    assertThat(ConsumedMessage.in(topic)).hasSize(600);
  }

  @Test
  void aCompressionThatTheUserChoseStopsTheJobAndTheManualsPropertiesResumeIt() throws IOException {
    connectTo(new EventHubsStandIn(broker, Tier.PREMIUM));
    item.insert(1, "one");
    publisher.target("properties", Map.of("compression.type", "snappy"));

    RunningCommand.catchUp(publisher).assertFailed("compression.type snappy", "Remove");

    assertThat(ConsumedMessage.in(topic)).isEmpty();

    publisher.target("properties", timeoutsAndSizeOfTheManual());
    RunningCommand.catchUp(publisher).assertDone();
    assertThat(ConsumedMessage.in(topic)).hasSize(1);
  }

  @Test
  void checkWarnsOfWhatItCannotSeeAndRefusesWhatItCan() {
    connectTo(new EventHubsStandIn(broker, Tier.PREMIUM));
    topic.configure("cleanup.policy", "compact");
    publisher.table(captured("other"), null);
    check(publisher).assertDone("does not show whether topic", "Make sure that it is not");

    hubs.describing("cleanup.policy", "max.message.bytes");
    publisher.target("properties", Map.of("max.request.size", 500_000));
    check(publisher).assertRefused("is compacted", "up to 500000 bytes", "max.request.size");
  }

  @Test
  void theStandardTierCanBeReadButNotPublishedTo() {
    connectTo(new EventHubsStandIn(broker, Tier.STANDARD));
    check(publisher).assertRefused("does not offer transactions", "Premium");

    PipelineYaml reader =
        readerInto(
            PostgresServer.shared().createDatabase("create table item (id int primary key)"));
    check(reader).assertDone();
    topic.send(0, "r dbo.item {\"id\":1} {\"id\":1}");
    topic.expireBefore(0, 1);
    assertThat(check(reader).assertRefused("allow_partial_history").output())
        .doesNotContain("DESCRIBE_CONFIGS");

    hubs.without(ApiKeys.LIST_OFFSETS);
    check(reader).assertRefused("lacks a request that Espelho needs", "LIST_OFFSETS");
  }

  private void connectTo(EventHubsStandIn standIn) {
    hubs = standIn;
    publisher.target("bootstrap_servers", hubs.bootstrapServers());
  }

  private PipelineYaml readerInto(TestDatabase replica) {
    return RunningCommand.pipeline(folder.resolve("reader"))
        .from(broker, topic)
        .source("bootstrap_servers", hubs.bootstrapServers())
        .to(replica)
        .table("dbo.item", "id", "item");
  }

  private Table captured(String name) {
    Table table =
        database
            .table("dbo", name)
            .column("id", "int")
            .column("body", "varchar(max)")
            .primaryKey("id")
            .create();
    database.cdc().enable(table);
    return table;
  }

  private static Map<String, String> timeoutsAndSizeOfTheManual() throws IOException {
    Map<String, String> properties =
        Pattern.compile("(?m)^    ([a-z.]+): (\\d+)")
            .matcher(Files.readString(ProjectPaths.ROOT.resolve("docs/event-hubs.md")))
            .results()
            .collect(Collectors.toMap(found -> found.group(1), found -> found.group(2)));
    assertThat(properties).containsKey("request.timeout.ms");
    return properties;
  }

  private static FinishedCommand check(PipelineYaml pipeline) {
    return RunningCommand.start("check", pipeline.write()).end();
  }
}
