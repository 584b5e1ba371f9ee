package espelho.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FilteredPublishingIT {
  private final KafkaBroker broker = KafkaBroker.shared();
  private final TestTopic topic = broker.createTopic(1);

  @Test
  void aTopicGetsNothingOfARowOutsideTheFilter(@TempDir Path folder) throws Exception {
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database database = server.createDatabase("erp");
      server.execute(
          "erp",
          "CREATE TABLE dbo.Doc (Id int PRIMARY KEY, Tenant int); INSERT dbo.Doc VALUES (1, 7), (2, 8), (3, 8)");
      database.cdc().enable(database.findTable("dbo", "Doc").orElseThrow());
      PipelineYaml pipeline =
          RunningCommand.pipeline(folder)
              .from(server, database)
              .to(broker, topic)
              .table("dbo.Doc", "Id", null)
              .tableSetting("dbo.Doc", "filter", "Tenant = 7")
              .tableSetting("dbo.Doc", "exclude_columns", List.of("Tenant"));
      RunningCommand.catchUp(pipeline).assertDone();

      server.execute(
          "erp",
          "DELETE dbo.Doc WHERE Id = 3; UPDATE dbo.Doc SET Tenant = 9 WHERE Id = 1; UPDATE dbo.Doc SET Tenant = 7 WHERE Id = 2");
      RunningCommand.catchUp(pipeline).assertDone();
    }

    assertThat(ConsumedMessage.lines(topic))
        .containsExactly(
            "r dbo.Doc {'Id':1} {'Id':1}",
            "d dbo.Doc {'Id':1} null",
            "c dbo.Doc {'Id':2} {'Id':2}");
  }
}
