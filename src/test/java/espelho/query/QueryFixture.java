package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import espelho.config.PipelineSettings;
import espelho.e2e.FinishedCommand;
import espelho.flink.host.FlinkHost;
import espelho.job.StateDirLocator;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.pipeline.registry.PipelineFile;
import espelho.pipeline.source.query.QueryJobSubmitter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.io.TempDir;

/**
 * A pipeline from the schema {@code src} of a PostgreSQL database to its schema {@code public}.
 * Passes run as the command runs them, but all on one embedded Flink.
 */
abstract class QueryFixture {
  private static QueryJobSubmitter cluster;

  @TempDir Path folder;
  TestDatabase db;
  PipelineYaml pipeline;
  Instant now = Instant.now();

  void given(String ddl) {
    db =
        PostgresServer.shared()
            .createDatabase("create schema src; create schema espelho authorization $ROLE;" + ddl);
    pipeline = new PipelineYaml("test", folder).set("parallelism", 2).to(db);
    pipeline
        .source("type", "query")
        .source("url", db.jdbcUrl())
        .source("user", db.user())
        .source("password", pipeline.secret("source", db.password()));
  }

  /** The same table on both sides, keyed by {@code id} in the target alone. */
  void givenEvents(String columns) {
    given(
        "create table src.evt (%1$s); create table evt (%1$s, primary key (id))"
            .formatted(columns));
  }

  /** The same table on both sides, without a key, and the source's rows as in VALUES. */
  void givenKeyless(String columns, String rows) {
    given(
        "create table src.evt (%1$s); create table evt (%1$s); insert into src.evt values %2$s"
            .formatted(columns, rows));
  }

  void mapKeyless(String settings) {
    map(settings);
    pipeline.withoutTableSetting("src.evt", "primary_key");
  }

  /** Maps {@code src.evt} by {@code id}, with further settings in YAML. */
  void map(String settings) {
    map("src.evt", "id", settings);
  }

  void map(String source, String key, String settings) {
    pipeline.table(source, key, source.substring(source.indexOf('.') + 1));
    try {
      Map<?, ?> parsed = new YAMLMapper().readValue("{" + settings + "}", Map.class);
      parsed.forEach((name, value) -> pipeline.tableSetting(source, (String) name, value));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  FinishedCommand run() {
    return run(new QueryPassOptions(QueryPassOptions.Goal.RUN, false, null));
  }

  FinishedCommand run(QueryPassOptions.Goal goal) {
    return run(new QueryPassOptions(goal, false, null));
  }

  FinishedCommand run(QueryPassOptions request) {
    CheckFindings findings = new CheckFindings();
    Transcript said = new Transcript();
    PipelineSettings read = PipelineFile.read(Path.of(pipeline.write()), findings).orElse(null);
    try (QueryPass pass =
        read == null
            ? null
            : new QueryStartupChecks(read, StateDirLocator.of(read)::claims, request, now, findings)
                .check()
                .orElse(null)) {
      Stream.concat(findings.warnings().stream(), findings.problems().stream())
          .forEach(finding -> said.info(finding.toString()));
      if (pass == null) {
        return said.outcome(2);
      } else if (!request.writes()) {
        pass.describePlan().forEach(lines -> lines.forEach(said::info));
        return said.outcome(0);
      } else if (request.goal() == QueryPassOptions.Goal.REPLAY_QUARANTINE) {
        return said.outcome(pass.replayQuarantine(said) ? 0 : 1);
      }
      if (cluster == null) {
        cluster = new QueryJobSubmitter(FlinkHost.embedded(new Configuration()), read);
      }
      return said.outcome(pass.run(cluster.extractor(), said, new CompletableFuture<>()) ? 0 : 1);
    } catch (EspelhoException e) {
      said.info(e.getMessage());
      return said.outcome(1);
    }
  }

  @AfterAll
  static void stopFlink() {
    if (cluster != null) {
      cluster.close();
    }
  }

  /** Compares the rows of a query, each as {@code a|b|NULL}. */
  void expect(String query, String... rows) {
    assertThat(db.rows(query)).as(query).containsExactly(rows);
  }

  void expectIds(Integer... ids) {
    expect(
        "select id from evt order by id",
        Stream.of(ids).map(String::valueOf).toArray(String[]::new));
  }

  void expectWatermark(String mark) {
    expect(
        "select array_to_string(watermark_values, ', ') from espelho.ctrl_ingestion_state", mark);
  }

  void expectNoStaging() {
    expect("select tablename from pg_tables where tablename like 'staging%'");
  }

  private static final class Transcript implements QueryPassListener {
    private final StringJoiner lines = new StringJoiner("\n");

    FinishedCommand outcome(int status) {
      return new FinishedCommand(status, lines.toString());
    }

    @Override
    public void info(String line) {
      lines.add(line);
    }

    @Override
    public void warn(String line) {
      lines.add(line);
    }

    @Override
    public void error(String line) {
      lines.add(line);
    }
  }
}
