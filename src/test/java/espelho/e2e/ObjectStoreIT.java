package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.S3Server;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The built jar with {@code state_dir} on a real S3 server. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ObjectStoreIT {

  private final S3Server s3 = S3Server.shared();
  private final String key = UUID.randomUUID().toString();
  private final Map<String, String> environment = new HashMap<>(s3.credentials());
  private final TestDatabase replica =
      PostgresServer.shared().createDatabase("create table items (id int primary key)");

  @AutoClose private final SqlServerStandIn server = SqlServerStandIn.start();
  @TempDir Path folder;
  private Database erp;
  private Table items;
  private PipelineYaml pipeline;

  @BeforeEach
  void configure() throws IOException {
    erp = server.createDatabase("erp");
    items = erp.table("dbo", "items").column("id", "int").primaryKey("id").create();
    erp.cdc().enable(items);
    insert(1);
    pipeline =
        RunningCommand.pipeline(folder)
            .set("state_dir", "s3://" + S3Server.BUCKET + "/" + key)
            .set("checkpoint_interval", "500 ms")
            .from(server, erp)
            .to(replica)
            .table(items, "items");
    Files.write(
        folder.resolve("config.yaml"),
        s3.flinkSettings().entrySet().stream()
            .map(it -> it.getKey() + ": " + it.getValue())
            .toList());
    environment.put("FLINK_CONF_DIR", folder.toString());
    environment.put("ESPELHO_EXTRA_JARS", S3Server.PLUGINS.toString());
    environment.put("ESPELHO_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:MetaspaceSize=128m");
  }

  @Test
  void aPipelineRunsResumesAndIsInspected() throws IOException {
    espelho("run", "--until-caught-up").assertDone("empties and loads");
    insert(2);
    espelho("run", "--until-caught-up").assertDone("resumes");
    assertThat(replica.rows("select id from items order by id")).containsExactly("1", "2");

    espelho("status").assertDone("dbo.items", "streaming");
    espelho("verify").assertDone("dbo.items");

    s3.deleteAll(key + "/test/marker");
    espelho("check").assertRefused("The marker in s3://", "is gone, although s3://");
  }

  @Test
  void withoutThePluginTheRemedyIsNamed() throws IOException {
    environment.put("ESPELHO_EXTRA_JARS", folder.resolve("absent").toString());
    espelho("check").assertRefused("no file system is installed for s3://", "extra-jars");
    espelho("selftest").assertDone();

    Files.createDirectories(folder.resolve("absent/s3"));
    espelho("check").assertRefused("must hold a Flink plugin's jar");
  }

  @Test
  void aWrongKeyOrBucketIsRefusedWithoutATrace() throws IOException {
    environment.put("AWS_SECRET_ACCESS_KEY", "another-secret");
    espelho("check").assertRefused("cannot be used", "403");

    environment.putAll(s3.credentials());
    pipeline.set("state_dir", "s3://absent/state");
    espelho("status").assertFailed("s3://absent/state/test", "NoSuchBucket");
  }

  private void insert(int id) {
    erp.transaction(transaction -> transaction.insert(items, id));
    erp.cdc().scan();
  }

  private FinishedCommand espelho(String command, String... flags) throws IOException {
    ProcessBuilder launcher = EspelhoLauncher.command(command, pipeline.write());
    launcher.command().addAll(List.of(flags));
    launcher.environment().putAll(environment);
    Process process = launcher.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(output).doesNotContain(S3Server.SECRET_KEY);
    return new FinishedCommand(process.onExit().join().exitValue(), output);
  }
}
