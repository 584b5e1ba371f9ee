package espelho.pipeline.sink.kafka;

import espelho.commit.resume.ClaimRules;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRequest.Trust;
import espelho.commit.resume.TableLoadRequest;
import espelho.commit.resume.TargetState;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.config.KafkaTargetSettings;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.config.TargetSettings;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import espelho.flink.operator.StreamMessage;
import espelho.flink.operator.StreamMessageTypeInfo;
import espelho.job.CheckedPipeline;
import espelho.job.CheckedTarget;
import espelho.job.ReplicationJob;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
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

/** The target type {@code kafka}: a topic that gets each checkpoint in one transaction. */
public final class KafkaTargetType implements TargetType {
  private record TopicStatus(PipelineStatus.State state, List<String> notes)
      implements TargetStatus {}

  private static final String DOWNSTREAM = "Set it in the pipeline that reads the topic.";

  private static final String DELIVERY =
      "Remove it: exactly-once delivery rests on the job's own value.";
  private static final String ENCODING = "Remove it: the job writes messages itself.";
  private static final String PARTITIONS = "Remove it: the job chooses each key's partition.";
  private static final Map<String, String> RESERVED_PROPERTIES =
      Map.ofEntries(
          Map.entry("bootstrap.servers", ConnectionSection.useSetting("bootstrap_servers")),
          Map.entry("transactional.id", DELIVERY),
          Map.entry("enable.idempotence", DELIVERY),
          Map.entry("acks", DELIVERY),
          Map.entry("group.id", DELIVERY),
          Map.entry("group.instance.id", DELIVERY),
          Map.entry("enable.auto.commit", DELIVERY),
          Map.entry("key.serializer", ENCODING),
          Map.entry("value.serializer", ENCODING),
          Map.entry("partitioner.class", PARTITIONS),
          Map.entry("partitioner.ignore.keys", PARTITIONS));

  @Override
  public String type() {
    return KafkaTargetSettings.TYPE;
  }

  @Override
  public TargetSettings read(YamlSection target) {
    return new KafkaTargetSettings(
        ConnectionSection.brokers(target),
        target
            .required("topic")
            .matching(ConnectionSection.TOPIC, "one name of letters, digits, ., - and _")
            .orElse(""),
        ConnectionSection.properties(target, RESERVED_PROPERTIES),
        target.optional("shapes").choosesOver("wkt", "ewkt"));
  }

  @Override
  public void checkSource(String sourceType, YamlValue written) {
    if (!sourceType.equals(SqlServerSettings.TYPE)) {
      written.problem(
          "must be sqlserver_cdc, the only source that can be published to Kafka.",
          "Change the source, or give this one a PostgreSQL target.");
    }
  }

  @Override
  public void checkTopLevelKeys(YamlSection top) {
    refuse(top.optional("column_naming"), DOWNSTREAM);
    refuse(top.optional("source_time_zone"), DOWNSTREAM);
    refuse(top.optional("schema_changes"), DOWNSTREAM);
    refuse(top.optional("unmapped_tables"), DOWNSTREAM);
    refuse(top.optional("allow_partial_history"), DOWNSTREAM);
    refuseUnless(
        top.optional("on_bad_record"),
        "fail",
        "Dead letters are kept in PostgreSQL. " + DOWNSTREAM);
  }

  @Override
  public void checkTableKeys(YamlSection table) {
    refuse(table.optional("target_table"), DOWNSTREAM);
    refuse(table.optional("columns"), "Messages keep the source's names. " + DOWNSTREAM);
    refuse(table.optional("allow_empty"), "Take it out.");
    refuseUnless(
        table.optional("read"), "cdc", "Only captured tables can be published. Take it out.");
    refuseUnless(table.optional("mode"), "upsert", "The topic gets every change. " + DOWNSTREAM);
    refuse(table.optional("initial_load"), "The topic always gets a whole load. " + DOWNSTREAM);
  }

  private static void refuseUnless(YamlValue value, String harmless, String remedy) {
    if (value.text().filter(word -> !word.equalsIgnoreCase(harmless)).isPresent()) {
      refuse(value, remedy);
    }
  }

  private static void refuse(YamlValue value, String remedy) {
    if (value.isPresent()) {
      value.problem("does not apply when the target is a Kafka topic.", remedy);
    }
  }

  @Override
  public CheckedTarget check(
      PipelineSettings pipeline,
      StateDirectory directory,
      boolean trustTarget,
      CheckFindings findings) {
    // checkSource has refused every other type of source.
    SqlServerSettings source = (SqlServerSettings) pipeline.source();
    ReplicaState replica = replica(directory, pipeline.suffix());
    KafkaTargetCheck.Result result =
        new KafkaTargetCheck(pipeline, source, settings(pipeline), replica, trustTarget, findings)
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
    Map<TableName, TableLoadRequest> tables = new TreeMap<>();
    for (TableBinding table : bindings) {
      LoadPlan load = pipeline.mapping(table.source()).load();
      tables.put(table.source(), new TableLoadRequest(table.target(), load));
    }
    return new ResumeRequest(
        pipeline.name(), pipeline.suffix(), stateDir, tables, loadsInChunks, Trust.NOTHING);
  }

  @Override
  public String describeLoad(TableMode mode, LoadPlan.Method method) {
    return "publishes a load of";
  }

  @Override
  public DataStream<Void> addOperators(ReplicationJob job, DataStream<StreamMessage> changes) {
    CheckedPipeline checked = job.checked();
    if (checked.tables().stream().anyMatch(table -> table.key().isEmpty())) {
      throw new EspelhoException(
          Kind.TRANSIENT, "A table came under capture while it was being checked. Run again.");
    }
    JobSubmission submission = checked.submission();
    StateDirectory directory = checked.stateDirectory();
    KafkaTargetSettings topic = settings(checked.pipeline());
    return job.addCommitter(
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
  public void requireDeadLetters(PipelineSettings pipeline, CheckFindings findings) {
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
