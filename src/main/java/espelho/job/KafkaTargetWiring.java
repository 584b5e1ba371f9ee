package espelho.job;

import espelho.commit.CommitProtocol;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.TableRequest;
import espelho.commit.store.ReplicaState;
import espelho.config.KafkaTargetSettings;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.flink.operator.CommitOperator;
import espelho.flink.operator.CommitOperatorFactory;
import espelho.flink.operator.StreamMessage;
import espelho.flink.operator.StreamMessageTypeInfo;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.sink.kafka.KafkaTarget;
import espelho.sink.kafka.KafkaTargetCheck;
import espelho.sink.kafka.MessageBatchOperator;
import espelho.state.directory.BindingsFile;
import espelho.state.directory.StateDirectory;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

/**
 * Where a pipeline that publishes to Kafka differs: its target's checks, and its last two
 * operators.
 */
final class KafkaTargetWiring {

  private KafkaTargetWiring() {}

  /** Adds to {@code facts} what the marker is to keep about the topic. */
  static PostgresTargetCheck.Result check(
      PipelineSettings pipeline,
      KafkaTargetSettings topic,
      StateDirectory directory,
      boolean trustTarget,
      Map<String, String> facts,
      Findings findings) {
    KafkaTargetCheck.Result result =
        new KafkaTargetCheck(
                pipeline,
                (SqlServerSettings) pipeline.source(),
                topic,
                replica(directory, pipeline.suffix()),
                trustTarget,
                findings)
            .run();
    facts.putAll(result.facts());
    return new PostgresTargetCheck.Result(result.bindings(), result.server(), result.rival());
  }

  static void define(
      DataStream<StreamMessage> tracked,
      CheckedPipeline checked,
      KafkaTargetSettings topic,
      BindingsFile bindings,
      CommitProtocol.Limits limits) {
    if (checked.tables().stream().anyMatch(table -> table.key().isEmpty())) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "A table came under capture while it was being checked. Run again.");
    }
    JobSubmission submission = checked.submission();
    StateDirectory directory = checked.stateDirectory();
    CommitOperator.Setup committer =
        new CommitOperator.Setup(
            submission,
            directory,
            bindings,
            checked.restorePoint().path(),
            () -> new KafkaTarget(topic, submission, directory.markers()),
            checked.input()::currentEnd,
            limits);
    tracked
        .flatMap(new MessageBatchOperator(), new StreamMessageTypeInfo())
        .name("Pack messages")
        .setDescription("Keeps every change, in order, for its checkpoint")
        .uid(ReplicationJob.uid(submission, "packer"))
        .transform(
            "Publish to Kafka",
            Types.VOID,
            new CommitOperatorFactory(
                committer, checked.pipeline().bufferBytes() / tracked.getParallelism()))
        .setDescription(
            "Publishes each completed checkpoint to topic "
                + topic.topic()
                + " on "
                + topic.bootstrapServers())
        .uid(ReplicationJob.uid(submission, "publisher"))
        .disableChaining()
        .forceNonParallel();
  }

  private static @Nullable ReplicaState replica(StateDirectory directory, String suffix) {
    try {
      return directory.markers().read().flatMap(marker -> marker.replicaOf(suffix)).orElse(null);
    } catch (EspelhoException unreadable) {
      // The checks of state_dir meet the same trouble, and report it.
      return null;
    }
  }

  static ResumeRequest request(
      PipelineSettings pipeline,
      List<TableBinding> bindings,
      String stateDir,
      boolean loadsInChunks) {
    Map<TableName, TableRequest> tables = new TreeMap<>();
    for (TableBinding table : bindings) {
      tables.put(
          table.source(),
          new TableRequest(table.target(), pipeline.mapping(table.source()).load()));
    }
    return new ResumeRequest(
        pipeline.name(),
        pipeline.suffix(),
        stateDir,
        "",
        tables,
        loadsInChunks,
        ResumeRequest.Trust.NOTHING);
  }
}
