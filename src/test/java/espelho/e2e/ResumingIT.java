package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;

/** Resuming, starting over and being the only writer. A row put in by hand shows any emptying. */
class ResumingIT extends KafkaFixture {
  private static final String BY_HAND = "500|by hand";

  @Test
  void theSameSuffixResumesANewOneStartsOverAndAReplacedOneIsRefused() {
    topic.send(book("r", 1, "Iracema"), book("r", 2, "Helena"));
    RunningCommand.catchUp(pipeline.set("group_id_suffix", "a")).assertDone("empties and loads");
    addARowByHand();
    replica.execute("delete from book where id = 2");

    topic.send(book("u", 1, "Ubirajara"));
    RunningCommand.catchUp(pipeline.set("parallelism", 3)).assertDone("resumes");
    assertBooks("1|Ubirajara", BY_HAND);

    RunningCommand.catchUp(pipeline.set("group_id_suffix", "b")).assertDone("empties and loads");
    assertBooks("1|Ubirajara", "2|Helena");

    addARowByHand();
    RunningCommand.catchUp(pipeline.set("group_id_suffix", "a"))
        .assertRefused("\"a\" was used before");
    assertBooks("1|Ubirajara", "2|Helena", BY_HAND);
  }

  @Test
  void withItsCheckpointsLostItIsRefusedUntilASavepointIsNamed() throws Exception {
    topic.send(book("r", 1, "Iracema"));
    Configuration fromSavepoint = new Configuration();
    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(() -> assertBooks("1|Iracema"));
      JobRestClient rest = new JobRestClient(run);
      String request = "/savepoints/" + rest.post("/savepoints").get("request-id").asText();
      run.awaitThat(
          () -> {
            JsonNode location = rest.get(request).at("/operation/location");
            assertThat(location.isTextual()).isTrue();
            fromSavepoint.set(StateRecoveryOptions.SAVEPOINT_PATH, location.asText());
          });
      topic.send(book("u", 1, "after the savepoint"));
      run.awaitThat(() -> assertBooks("1|after the savepoint"));
    }
    addARowByHand();
    topic.send(book("c", 2, "Helena"));
    FileUtils.deleteDirectory(pipeline.stateDir().resolve("test/checkpoints").toFile());

    RunningCommand.catchUp(pipeline).assertRefused("no checkpoint", "group_id_suffix");
    assertBooks("1|after the savepoint", BY_HAND);

    RunningCommand.start(fromSavepoint, "run", pipeline.write(), "--until-caught-up")
        .end()
        .assertDone();
    assertBooks("1|after the savepoint", "2|Helena", BY_HAND);
  }

  @Test
  void aTopicThatLostItsBeginningCannotCostTheReplicaUnlessThatIsAllowed() {
    topic.send(0, book("r", 1, "Iracema"), book("r", 2, "Helena"));
    topic.expireBefore(0, 1);

    RunningCommand.catchUp(pipeline).assertRefused(topic.name(), "allow_partial_history");
    assertBooks(STALE_BOOK);

    RunningCommand.catchUp(pipeline.set("allow_partial_history", true)).assertDone();
    assertBooks("2|Helena");
  }

  @Test
  void aSecondCopyIsTurnedAwayAndTheFirstGoesOn() {
    topic.send(book("r", 1, "Iracema"));
    try (RunningCommand first = RunningCommand.start("run", pipeline.write())) {
      first.awaitThat(() -> assertBooks("1|Iracema"));
      addARowByHand();

      RunningCommand.catchUp(pipeline).assertRefused("Another copy");
      RunningCommand.catchUp(pipelineIn(folder.resolve("elsewhere")).set("name", "rival"))
          .assertRefused("Another copy");

      topic.send(book("c", 2, "Helena"));
      first.awaitThat(() -> assertBooks("1|Iracema", "2|Helena", BY_HAND));
      assertThat(first.stop().assertDone().output()).doesNotContain("Restarting");
    }
  }

  private void addARowByHand() {
    replica.execute("insert into book values (500, 'by hand')");
  }
}
