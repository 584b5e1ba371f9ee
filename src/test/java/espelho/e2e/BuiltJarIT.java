package espelho.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The built jar, in a process of its own, started by {@code scripts/espelho}. */
class BuiltJarIT extends KafkaFixture {

  @Test
  void aFileSavedOnWindowsRunsUntilSigtermAndResumes() throws Exception {
    replica.execute("create table edição (número int primary key, título text)");
    Path home = Files.createDirectory(folder.resolve("My Pipelines"));
    Path secret = Files.writeString(home.resolve("pass word.txt"), replica.password() + "\r\n");
    String text =
        """
        # Réplica da coleção
        name: acervo
        group_id_suffix: 007
        state_dir: %s
        checkpoint_interval: 100 ms
        parallelism: "2"
        source: {type: kafka, bootstrap_servers: "%s", topics: [%s]}
        target:
          host: 127.0.0.1
          port: "%d"
          database: %s
          user: %<s
          password: ${file:%s}
          ssl_mode: disable
        tables:
          - source_schema: lib
            source_table: Edição
            primary_key: NÚMERO
        """
            .formatted(
                home.resolve("job state"),
                KafkaBroker.shared().bootstrapServers(),
                topic.name(),
                replica.port(),
                replica.name(),
                secret);
    String file =
        Files.writeString(home.resolve("my pipeline.yaml"), "\uFEFF" + text.replace("\n", "  \r\n"))
            .toString();

    topic.send(edition("r", 1), edition("r", 2), edition("c", 3));
    try (RunningCommand run = RunningCommand.startJar("", "run", file)) {
      run.awaitThat(() -> assertThat(editions()).hasSize(3));
      JobRestClient rest = new JobRestClient(run);
      for (String page : List.of("", "/config", "/plan", "/jobmanager/config")) {
        assertThat(rest.get(page).toString()).doesNotContain(replica.password());
      }
      assertThat(run.stop().assertDone("\"007\"", "Stopped").output()).containsOnlyOnce("SURPLUS");
    }
    assertNoFileHoldsThePassword(home.resolve("job state"));

    replica.execute("delete from edição where número = 1");
    topic.send(edition("c", 4));
    RunningCommand.start("run", file, "--until-caught-up").end().assertDone("resumes");
    assertThat(editions()).containsExactly("2|São João", "3|São João", "4|São João");
  }

  private static String edition(String op, int number) {
    return "%s lib.Edição {} {\"NÚMERO\":%d,\"TÍTULO\":\"São João\",\"SURPLUS\":1}"
        .formatted(op, number);
  }

  private List<String> editions() {
    return replica.rows("select * from edição order by 1");
  }

  private void assertNoFileHoldsThePassword(Path state) throws IOException {
    try (Stream<Path> found = Files.walk(state)) {
      List<Path> files = found.filter(Files::isRegularFile).toList();
      assertThat(files).anyMatch(file -> file.endsWith("_metadata"));
      for (Path file : files) {
        assertThat(file).content(ISO_8859_1).doesNotContain(replica.password());
      }
    }
  }
}
