package espelho.job;

import espelho.commit.CommitProtocol;
import espelho.commit.Replica;
import espelho.commit.Submission;
import espelho.config.Pipeline;
import espelho.config.TopicSettings;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.operator.CommitOperator;
import espelho.operator.CommitOperatorFactory;
import espelho.operator.Message;
import espelho.operator.MessageType;
import espelho.postgres.TargetCheck;
import espelho.publish.PackMessages;
import espelho.publish.TopicCheck;
import espelho.publish.TopicTarget;
import espelho.state.BindingsFile;
import espelho.state.StateDirectory;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

/**
 * Where a pipeline that publishes to Kafka differs: its target's checks, and its last two
 * operators.
 */
final class Publishing {

  private Publishing() {}

  /** Adds to {@code facts} what the marker is to keep about the topic. */
  static TargetCheck.Result check(
      Pipeline pipeline,
      TopicSettings topic,
      StateDirectory directory,
      boolean trustTarget,
      Map<String, String> facts,
      Findings findings) {
    TopicCheck.Result result =
        new TopicCheck(
                pipeline, topic, replica(directory, pipeline.suffix()), trustTarget, findings)
            .run();
    facts.putAll(result.facts());
    return new TargetCheck.Result(result.bindings(), result.server(), result.rival());
  }

  static void define(
      DataStream<Message> tracked,
      Launch launch,
      TopicSettings topic,
      BindingsFile bindings,
      CommitProtocol.Limits limits) {
    if (launch.tables().stream().anyMatch(table -> table.key().isEmpty())) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "A table came under capture while it was being checked. Run again.");
    }
    Submission submission = launch.submission();
    StateDirectory directory = launch.stateDirectory();
    CommitOperator.Setup committer =
        new CommitOperator.Setup(
            submission,
            directory,
            bindings,
            launch.restorePoint().path(),
            () -> new TopicTarget(topic, submission, directory.markers()),
            launch.input()::currentEnd,
            limits);
    tracked
        .flatMap(new PackMessages(), new MessageType())
        .name("Pack messages")
        .setDescription("Keeps every change, in order, for its checkpoint")
        .uid(ReplicationJob.uid(submission, "packer"))
        .transform(
            "Publish to Kafka",
            Types.VOID,
            new CommitOperatorFactory(
                committer, launch.pipeline().bufferBytes() / tracked.getParallelism()))
        .setDescription(
            "Publishes each completed checkpoint to topic "
                + topic.topic()
                + " on "
                + topic.bootstrapServers())
        .uid(ReplicationJob.uid(submission, "publisher"))
        .disableChaining()
        .forceNonParallel();
  }

  private static @Nullable Replica replica(StateDirectory directory, String suffix) {
    try {
      return directory.markers().read().flatMap(marker -> marker.replicaOf(suffix)).orElse(null);
    } catch (EspelhoException unreadable) {
      // The checks of state_dir meet the same trouble, and report it.
      return null;
    }
  }
}
