package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.TestMessage;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Exit status 2 with nothing changed, and exit status 1 with nothing lost. */
class RefusalsIT extends KafkaFixture {

  @Test
  void checkPassesASoundPipelineAndChangesNothing() {
    topic.send(book("r", 1, "Iracema"));

    RunningCommand.start("check", pipeline.write())
        .end()
        .assertDone("is ready", "empties and loads 2 tables");

    assertBooks(STALE_BOOK);
    assertThat(pipeline.stateDir()).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"check", "run"})
  void problemsOnEverySideAreListedTogetherBeforeAnythingIsEmptied(String command) {
    replica.execute("revoke truncate on loan from $ROLE; create table reader (id int)");
    pipeline
        .source("topics", List.of(topic.name(), "no-such-topic"))
        .table("lib.Reader", "ID", "reader")
        .table("lib.Fine", "ID", "fine");

    RunningCommand.start(command, pipeline.write())
        .end()
        .assertRefused("Found 4 problems", "no-such-topic", "TRUNCATE", "UNIQUE INDEX", "fine");

    assertBooks(STALE_BOOK);
  }

  @Test
  void flinkModesThatWouldBreakAPromiseAreRefused() {
    Map<String, String> modes =
        Map.of(
            "execution.checkpointing.mode", "AT_LEAST_ONCE",
            "execution.checkpointing.unaligned.enabled", "true",
            "execution.runtime-mode", "BATCH");

    RunningCommand.start(Configuration.fromMap(modes), "run", pipeline.write())
        .end()
        .assertRefused(modes.keySet().toArray(String[]::new));

    assertBooks(STALE_BOOK);
  }

  @Test
  void aWrongPasswordIsNamedAndNotShown() {
    FinishedCommand outcome = RunningCommand.catchUp(pipeline.target("password", "open-sesame"));

    assertThat(outcome.assertRefused("password", replica.user()).output())
        .doesNotContain("open-sesame");
  }

  @Test
  void mistakesInTheFileOrOnTheCommandLineAreRefusedInPlainWords() {
    RunningCommand.catchUp(pipeline.target("batch_row", 5))
        .assertRefused("batch_row", "batch_rows", "ine ");
    RunningCommand.catchUp(pipelineIn(folder).source("properties", Map.of("group.id", "mine")))
        .assertRefused("group.id");
    RunningCommand.start("run", folder.resolve("absent.yaml").toString())
        .end()
        .assertRefused("absent.yaml");
    RunningCommand.start("run").end().assertRefused("FILE");
    RunningCommand.start("mirror").end().assertRefused("mirror");
    RunningCommand.start("--help").end().assertDone("demo", "check", "run", "Exit status");
  }

  @Test
  void aValueThatDoesNotFitStopsTheJobAndArrivesWholeOnceTheTargetIsMended() {
    String title = "Memórias Póstumas de Brás Cubas";
    topic.send(1, book("r", 1, "Iracema"), book("c", 2, title), book("c", 3, "Senhora"));

    FinishedCommand stopped =
        RunningCommand.catchUp(pipeline).assertFailed("book", "title", topic.name(), "offset 1");
    assertThat(stopped.output()).doesNotContain("Póstumas");
    assertThat(replica.rows("select id from book")).doesNotContain("2", "3");

    replica.execute("alter table book alter title type text");
    RunningCommand.catchUp(pipeline).assertDone();
    assertBooks("1|Iracema", "2|" + title, "3|Senhora");
  }

  @Test
  void anUnmappedTableStopsTheJobUnlessSkippedAndAMissingHeaderAlways() {
    topic.send(1, "c lib.Fine {\"ID\":1} {\"ID\":1}", book("c", 1, "Iracema"));
    RunningCommand.catchUp(pipeline)
        .assertFailed("lib.Fine", topic.name(), "partition 1", "offset 0", "unmapped_tables");

    RunningCommand.catchUp(pipeline.set("unmapped_tables", "skip")).assertDone();
    assertBooks("1|Iracema");

    topic.send(
        TestMessage.raw(Map.of("op", "d", "table", "Book"), "{\"ID\":1}", null).toPartition(1));
    RunningCommand.catchUp(pipeline)
        .assertFailed("schema", topic.name(), "partition 1", "offset 2");
    assertBooks("1|Iracema");
  }
}
