package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.flink.compat.Launch;
import espelho.lab.PortAllocator;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import espelho.state.directory.FaultyFileSystem;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which refusals application mode waits out. {@code DeploymentIT} has a real JobManager. */
class StartupRetryIT {

  private final TestDatabase replica =
      PostgresServer.shared().createDatabase("create table items (id int primary key)");

  @AutoClose private final SqlServerStandIn server = SqlServerStandIn.start();
  private PipelineYaml pipeline;

  @BeforeEach
  void configure(@TempDir Path folder) {
    Database erp = server.createDatabase("erp");
    Table items = erp.table("dbo", "items").column("id", "int").primaryKey("id").create();
    erp.transaction(transaction -> transaction.insert(items, 1));
    erp.cdc().enable(items);
    pipeline = RunningCommand.pipeline(folder).from(server, erp).to(replica).table(items, "items");
  }

  @Test
  void anUnreachableSourceIsTriedAgainWithTheFileAsItThenIs() {
    String file = pipeline.source("port", PortAllocator.free()).write();
    try (RunningCommand run =
        RunningCommand.start(Launch.APPLICATION, "run", file, "--until-caught-up")) {
      run.awaitOutput("Nothing was changed");
      pipeline.source("port", server.port()).write();

      run.end().assertDone("Caught up");
    }
    assertThat(replica.rows("table items")).containsExactly("1");
  }

  @Test
  void aCheckpointThatTheStoreFailsToSendIsWaitedForAndNotCalledDamaged() {
    pipeline.set("state_dir", "faulty:" + pipeline.stateDir());
    RunningCommand.catchUp(pipeline).assertDone();
    FaultyFileSystem.fail(path -> path.endsWith("_metadata"), FaultyFileSystem.OUTAGE);
    try (RunningCommand run =
        RunningCommand.start(Launch.APPLICATION, "run", pipeline.write(), "--until-caught-up")) {
      run.awaitOutput("503");
      FaultyFileSystem.recover();

      assertThat(run.end().assertDone("resumes").output()).doesNotContain("group_id_suffix, which");
    } finally {
      FaultyFileSystem.recover();
    }
  }

  @Test
  void aMistakeIsRefusedAtOnce() {
    String file = pipeline.target("password", "wrong").write();
    FinishedCommand refused = RunningCommand.start(Launch.APPLICATION, "run", file).end();
    assertThat(refused.assertRefused().output()).containsOnlyOnce("Nothing was changed");
  }
}
