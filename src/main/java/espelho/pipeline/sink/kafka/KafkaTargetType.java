package espelho.pipeline.sink.kafka;

import espelho.commit.resume.ClaimRules;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.TableRequest;
import espelho.commit.resume.TargetState;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.config.KafkaTargetSettings;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.config.yaml.TargetSection;
import espelho.flink.operator.StreamMessage;
import espelho.flink.operator.StreamMessageTypeInfo;
import espelho.job.CheckedPipeline;
import espelho.job.CheckedTarget;
import espelho.job.ReplicationJob;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LoadPlan;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.ops.status.PipelineStatus;
import espelho.ops.status.TargetStatus;
import espelho.pipeline.TargetType;
import espelho.sink.kafka.KafkaTarget;
import espelho.sink.kafka.KafkaTargetCheck;
import espelho.sink.kafka.MessageBatchFunction;
import espelho.state.directory.StateDirectory;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

/**
 * The target type {@code kafka}: a topic that gets each checkpoint's changes in one transaction.
 */
public final class KafkaTargetType implements TargetType {
  private record TopicStatus(PipelineStatus.State state, List<String> notes)
      implements TargetStatus {}

  @Override
  public TargetSection section() {
    return new KafkaTargetSection();
  }

  @Override
  public CheckedTarget check(
      PipelineSettings pipeline, StateDirectory directory, boolean trustTarget, Findings findings) {
    // KafkaTargetSection has refused every other type of source.
    SqlServerSettings source = (SqlServerSettings) pipeline.source();
    KafkaTargetCheck.Result result =
        new KafkaTargetCheck(
                pipeline,
                source,
                settings(pipeline),
                replica(directory, pipeline.suffix()),
                trustTarget,
                findings)
            .run();
    result.rival().ifPresent(rival -> ClaimRules.refuseSecondWriter(rival, findings));
    return new CheckedTarget(
        result.bindings(),
        result.server(),
        TargetState.of(result.server()),
        result.rival().isPresent(),
        result.facts(),
        Optional.empty());
  }

  @Override
  public ResumeRequest resumeRequest(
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

  @Override
  public String describeLoad(TableMode mode, LoadPlan.Method method) {
    return "publishes a load of";
  }

  @Override
  public void addOperators(ReplicationJob job, DataStream<StreamMessage> changes) {
    CheckedPipeline checked = job.checked();
    if (checked.tables().stream().anyMatch(table -> table.key().isEmpty())) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "A table came under capture while it was being checked. Run again.");
    }
    JobSubmission submission = checked.submission();
    StateDirectory directory = checked.stateDirectory();
    KafkaTargetSettings topic = settings(checked.pipeline());
    job.addCommitter(
        changes
            .flatMap(new MessageBatchFunction(), new StreamMessageTypeInfo())
            .name("Pack messages")
            .setDescription("Keeps every change, in order, for its checkpoint")
            .uid(job.uid("packer")),
        "Publish to Kafka",
        "Publishes each completed checkpoint to topic %s on %s"
            .formatted(topic.topic(), topic.bootstrapServers()),
        "publisher",
        () -> new KafkaTarget(topic, submission, directory.markers()));
  }

  @Override
  public TargetStatus status(
      PipelineSettings pipeline, StateStore store, String stateDir, boolean loadsInChunks) {
    return new TopicStatus(
        PipelineStatus.State.UNKNOWN,
        List.of("A topic has no locks that tell whether the job runs. Go by the lag."));
  }

  @Override
  public void requireDeadLetters(PipelineSettings pipeline, Findings findings) {
    findings.problem(
        "Pipeline " + pipeline.name() + " publishes to Kafka, and keeps no dead letters.",
        "Use the file of a pipeline that reads the topic.");
  }

  private static KafkaTargetSettings settings(PipelineSettings pipeline) {
    return (KafkaTargetSettings) pipeline.target();
  }

  private static @Nullable ReplicaState replica(StateDirectory directory, String suffix) {
    try {
      return directory.markers().read().flatMap(marker -> marker.replicaOf(suffix)).orElse(null);
    } catch (EspelhoException unreadable) {
      // StateDirCheck gets the same error, and reports it.
      return null;
    }
  }
}
