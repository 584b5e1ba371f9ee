package espelho.source.kafka;

import static espelho.source.kafka.format.DebeziumFixtures.ITEM;
import static espelho.source.kafka.format.DebeziumFixtures.inserts;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.model.CheckFindings;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.source.ChangeSource;
import espelho.source.kafka.format.DebeziumFixtures;
import espelho.source.kafka.format.InMemoryTopic;
import espelho.source.kafka.format.MessageFormat;
import espelho.source.kafka.format.MessageFormatFactory;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Starts without state, in which {@code item} keeps its rows and {@code added} may be loaded. */
@ExtendWith(MiniClusterExtension.class)
class RereadIT {
  private static final TableBinding ADDED = DebeziumFixtures.table("dbo.added", "id int4");

  private final TestTopic topic = KafkaBroker.shared().createTopic(1);
  private final KafkaSourceSettings settings =
      DebeziumFixtures.settings(KafkaBroker.shared().bootstrapServers(), Map.of(), topic.name());
  private final ChangeSource input =
      new KafkaChangeSource(
          DebeziumFixtures.pipeline(settings, false), settings, List.of(ITEM, ADDED));
  private final ChangeSource.ResumeState stateless =
      new ChangeSource.ResumeState(
          CollectingSourceJob.identityOf(input), LogPositions.NONE, false, false);

  @Test
  void aLoadedTableGetsEverythingAndTheOthersOnlyWhatFollowsTheirOffsets() throws Exception {
    topic.send(inserts(1)[0], "c dbo.added {} {\"ID\":10}", "c dbo.item {} broken");
    topic.send(inserts(2));
    try (CollectingSourceJob job =
        start(input.withResumePositions(Map.of(ITEM.source(), upTo(2))))) {
      job.awaitRows(10, 2);
    }
  }

  @Test
  void aMessageIsRefusedIfItIsNewOrMayBeForTheLoadedTable() {
    KafkaOffset here = DebeziumFixtures.HERE;
    PipelineSettings pipeline = DebeziumFixtures.pipeline(settings, false);
    LongFunction<MessageFormat> heldUpTo =
        offset ->
            new MessageFormatFactory(
                    pipeline,
                    settings,
                    List.of(ITEM, ADDED),
                    Map.of(
                        ITEM.source(),
                        LogPositions.of(
                            List.of(new KafkaOffset(here.topic(), here.partition(), offset)))))
                .open(new InMemoryTopic(1));

    DebeziumFixtures.assertRefused(
        heldUpTo.apply(here.offset()), TestMessage.of("c dbo.added {}"), "has no row");
    DebeziumFixtures.assertRefused(
        heldUpTo.apply(here.offset() - 1), TestMessage.of("c dbo.gone {} {}"), "not mapped");
    DebeziumFixtures.assertRefused(
        heldUpTo.apply(here.offset()), TestMessage.of("c dbo.adedd {} {}"), "not mapped");
    DebeziumFixtures.assertRefused(
        heldUpTo.apply(here.offset()), TestMessage.raw(Map.of(), null, "{}"), "no header op");
  }

  @Test
  void anUnreadableMessageThatEveryTableHasPassedIsPassedAgain() throws Exception {
    topic.send(TestMessage.raw(Map.of(), null, "no headers"));
    topic.send(inserts(1));

    try (CollectingSourceJob job =
        start(input.withResumePositions(Map.of(ITEM.source(), upTo(0), ADDED.source(), upTo(0))))) {
      job.awaitRows(1);
    }
  }

  @Test
  void theBeginningIsNeededOnlyForALoad() {
    topic.send(inserts(1, 2, 3));
    topic.expireBefore(0, 2);

    assertThat(problems(Map.of(ITEM.source(), upTo(2))))
        .singleElement()
        .asString()
        .contains("allow_partial_history");
    assertThat(problems(Map.of(ITEM.source(), upTo(1), ADDED.source(), LogPositions.NONE)))
        .isEmpty();
    assertThat(problems(Map.of(ITEM.source(), upTo(2), ADDED.source(), upTo(0))))
        .singleElement()
        .asString()
        .contains("offset 1", "retention");
    topic.delete();
    KafkaBroker.shared().createTopic(topic.name(), 1, Map.of());
    assertThat(problems(Map.of(ITEM.source(), upTo(2))))
        .singleElement()
        .asString()
        .contains("created again");
  }

  @Test
  void withNothingToLoadOrToReadTheEndIsStillReached() throws Exception {
    topic.send(inserts(1, 2));
    try (CollectingSourceJob job =
        start(input.withResumePositions(Map.of(ITEM.source(), upTo(1), ADDED.source(), upTo(1))))) {
      job.awaitEvent(new SourceEvent.Progress(new KafkaOffset(topic.name(), 0, 1)));
      assertThat(job.all(SourceEvent.Progress.class)).hasSize(1);
      topic.send(inserts(3));
      job.awaitRows(3);
    }
  }

  private CollectingSourceJob start(ChangeSource resuming) throws Exception {
    return new CollectingSourceJob(
        resuming, resuming.check(stateless, new CheckFindings()), 1, Map.of());
  }

  private List<CheckFindings.Finding> problems(Map<TableName, LogPositions> held) {
    CheckFindings findings = new CheckFindings();
    input.withResumePositions(held).check(stateless, findings);
    return findings.problems();
  }

  private LogPositions upTo(long offset) {
    return LogPositions.of(List.of(new KafkaOffset(topic.name(), 0, offset)));
  }
}
