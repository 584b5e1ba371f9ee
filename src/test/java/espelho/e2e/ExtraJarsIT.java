package espelho.e2e;

import com.microsoft.sqlserver.jdbc.SQLServerAccessTokenCallback;
import com.microsoft.sqlserver.jdbc.SqlAuthenticationToken;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.tds.EntraTenant;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The built jar finds what a login needs among the extra jars. */
public class ExtraJarsIT {
  @AutoClose private final SqlServerStandIn server = SqlServerStandIn.start();

  @ParameterizedTest
  @CsvSource({"ESPELHO_EXTRA_JARS, ''", "ESPELHO_CLASSPATH, /*"})
  void aTokenComesFromAClassInAnExtraJar(String variable, String suffix, @TempDir Path folder)
      throws IOException {
    Database erp = server.createDatabase("erp");
    Table items = erp.table("dbo", "items").column("id", "int").primaryKey("id").create();
    erp.cdc().enable(items);
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .from(server, erp)
            .to(PostgresServer.shared().createDatabase("create table items (id int primary key)"))
            .table(items, "items");
    logInWithTokens(server, pipeline);
    writeJar(folder.resolve("tokens.jar"));
    ProcessBuilder check = EspelhoLauncher.command("check", pipeline.write());
    check.environment().put(variable, folder + suffix);
    check.environment().put("ESPELHO_JAVA_OPTS", "-XX:TieredStopAtLevel=1");

    Process process = check.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);

    new FinishedCommand(process.onExit().join().exitValue(), output).assertDone();
  }

  /** Makes the pipeline's login depend on the class {@link Tokens}. */
  public static void logInWithTokens(SqlServerStandIn server, PipelineYaml pipeline) {
    server.trust(new EntraTenant("unused", Map.of("the-token", SqlServerStandIn.USER)));
    Map<String, String> properties =
        Map.of(
            "trustServerCertificate", "true", "accessTokenCallbackClass", Tokens.class.getName());
    pipeline.source("user", null).source("password", null).source("properties", properties);
  }

  /** A jar with {@link Tokens}. */
  public static void writeJar(Path file) throws IOException {
    String entry = Tokens.class.getName().replace('.', '/') + ".class";
    try (JarOutputStream jar = new JarOutputStream(Files.newOutputStream(file));
        InputStream bytes = Tokens.class.getResourceAsStream("/" + entry)) {
      jar.putNextEntry(new JarEntry(entry));
      bytes.transferTo(jar);
    }
  }

  public static final class Tokens implements SQLServerAccessTokenCallback {
    @Override
    public SqlAuthenticationToken getAccessToken(String resource, String authority) {
      return new SqlAuthenticationToken("the-token", Long.MAX_VALUE);
    }
  }
}
