package espelho.pipeline.sink.postgres;

import espelho.buffer.ChangeBufferFactory;
import espelho.commit.resume.ClaimRules;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.store.StateStore;
import espelho.config.PipelineSettings;
import espelho.config.PostgresSettings;
import espelho.config.PostgresSettings.ApplyMode;
import espelho.config.PostgresSettings.CommitRecordMode;
import espelho.config.TargetSettings;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.YamlSection;
import espelho.connector.postgres.PostgresTarget;
import espelho.connector.postgres.ResumeRequestFactory;
import espelho.connector.postgres.TargetInspector;
import espelho.connector.postgres.check.LockCapacityCheck;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.check.UnmaskedRowCheck;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.connector.postgres.deadletter.DeadLetterStore;
import espelho.connector.postgres.index.IndexRebuildCheck;
import espelho.flink.operator.ChangeBufferOperator;
import espelho.flink.operator.EncodingFailureHandler;
import espelho.flink.operator.StreamMessage;
import espelho.flink.operator.StreamMessageTypeInfo;
import espelho.job.CheckedTarget;
import espelho.job.ReplicationJob;
import espelho.job.StoredTableModes;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LoadPlan;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.ops.status.PostgresStatus;
import espelho.ops.status.TargetStatus;
import espelho.pipeline.TargetType;
import espelho.state.directory.StateDirectory;
import espelho.state.directory.TableBindingsFile;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.streaming.api.datastream.DataStream;

/** The target type {@code postgres}: tables that each checkpoint updates in one transaction. */
public final class PostgresTargetType implements TargetType {
  private static final int DAY_SECONDS = 86_400;
  private static final Map<String, String> RESERVED_PROPERTIES =
      Map.of(
          "user", ConnectionSection.useSetting("user"),
          "password", ConnectionSection.useSetting("password"),
          "ssl", ConnectionSection.useSetting("ssl_mode"),
          "sslmode", ConnectionSection.useSetting("ssl_mode"),
          "sslrootcert", ConnectionSection.useSetting("ssl_root_cert"));

  @Override
  public String type() {
    return PostgresSettings.TYPE;
  }

  @Override
  public TargetSettings read(YamlSection target) {

    return new PostgresSettings(
        ConnectionSection.hosts(target),
        ConnectionSection.port(target, 5432),
        target.required("database").text().orElse(""),
        ConnectionSection.user(target),
        ConnectionSection.password(target),
        target
            .optional("ssl_mode")
            .choice("verify-full", "verify-ca", "require", "prefer", "allow", "disable")
            .orElse("require"),
        target.optional("ssl_root_cert").text().orElse(null),
        ConnectionSection.properties(target, RESERVED_PROPERTIES),
        target.optional("default_schema").text().orElse("public"),
        target.optional("batch_rows").integer(1, 10_000_000).orElse(10_000),
        Duration.ofSeconds(target.optional("flush_seconds").integer(1, DAY_SECONDS).orElse(10)),
        Duration.ofSeconds(
            target.optional("query_timeout_seconds").integer(1, DAY_SECONDS).orElse(300)),
        target.optional("max_connections").integer(1, 1000).orElse(4),
        target.optional("control_schema").text().orElse("espelho"),
        target
            .optional("commit_record")
            .choice(List.of(CommitRecordMode.values()))
            .orElse(CommitRecordMode.AUTO),
        target.optional("rebuild_indexes").flag().orElse(false),
        target.optional("apply").choice(List.of(ApplyMode.values())).orElse(ApplyMode.ATOMIC));
  }

  @Override
  public CheckedTarget check(
      PipelineSettings pipeline,
      StateDirectory directory,
      boolean trustTarget,
      CheckFindings findings) {
    PostgresTargetCheck.Result result = PostgresTargetCheck.run(pipeline, findings);
    result.lockHolder().ifPresent(holder -> ClaimRules.refuseSecondWriter(holder, findings));
    Optional<TargetInspector.Report> report =
        result.server() == null ? Optional.empty() : inspect(pipeline, result.bindings(), findings);
    return new CheckedTarget(
        result.bindings(),
        result.server(),
        report.map(TargetInspector.Report::state).orElse(null),
        result.lockHolder().isPresent(),
        Map.of(),
        report.map(found -> found.record().summary()));
  }

  private static Optional<TargetInspector.Report> inspect(
      PipelineSettings pipeline, List<TableBinding> tables, CheckFindings findings) {
    try {
      TargetInspector.Report report =
          new TargetInspector(pipeline.postgres(), tables, pipeline.name()).report();
      report.check(findings);
      return Optional.of(report);
    } catch (EspelhoException e) {
      findings.problem(e);
      return Optional.empty();
    }
  }

  @Override
  public ResumeRequest resumeRequest(
      PipelineSettings pipeline,
      List<TableBinding> tables,
      String stateDir,
      boolean loadsInChunks) {
    return ResumeRequestFactory.of(pipeline, tables, stateDir, loadsInChunks);
  }

  @Override
  public void checkDeadLetters(
      PipelineSettings pipeline, List<TableBinding> adopted, CheckFindings findings) {
    DeadLetterAdmin admin = new DeadLetterAdmin(pipeline);
    admin.check(findings);
    admin.checkAdopted(adopted, findings);
  }

  @Override
  public void checkCapacity(
      PipelineSettings pipeline,
      List<TableBinding> tables,
      List<TableBinding> toLoad,
      CheckFindings findings) {
    LockCapacityCheck.check(pipeline.postgres(), tables, toLoad, findings);
  }

  @Override
  public void checkIndexes(
      PipelineSettings pipeline,
      List<TableBinding> tables,
      List<TableBinding> toLoad,
      Map<TableName, List<String>> missing,
      CheckFindings findings) {
    new IndexRebuildCheck(pipeline, tables, findings).checkStream(toLoad, missing);
  }

  @Override
  public void checkKeptRows(
      PipelineSettings pipeline, List<TableBinding> tables, CheckFindings findings) {
    UnmaskedRowCheck.check(pipeline.postgres(), tables, findings);
  }

  @Override
  public String describeLoad(TableMode mode, LoadPlan.Method method) {
    if (mode != TableMode.UPSERT) {
      return "loads, erasing nothing,";
    }
    return method == LoadPlan.Method.STAGED ? "stages a load of" : "empties and loads";
  }

  @Override
  public EncodingFailureHandler encodingFailureHandler(
      PipelineSettings pipeline, TableBindingsFile bindings) {
    PostgresSettings settings = pipeline.postgres();
    return new EncodingFailureHandler.ColumnRecheck(
        bindings, known -> TargetInspector.refreshColumns(settings, known));
  }

  @Override
  public DataStream<Void> addOperators(ReplicationJob job, DataStream<StreamMessage> changes) {
    PipelineSettings pipeline = job.checked().pipeline();
    PostgresSettings settings = pipeline.postgres();
    String name = pipeline.name();
    List<TableBinding> tables = job.tables();
    DeadLetterStore deadLetters =
        pipeline.maxDeadLetters() > 0 ? new DeadLetterStore(pipeline) : null;
    ChangeBufferFactory plan = StoredTableModes.bufferPlan(job.checked(), settings.batchRows());
    return job.addCommitter(
        changes
            .transform(
                "Fold changes",
                new StreamMessageTypeInfo(),
                new ChangeBufferOperator(plan, job.encodingFailures()))
            .setDescription("Reduces each checkpoint's changes to one image per key")
            .uid(job.uid("folder")),
        "Commit to PostgreSQL",
        "Applies each completed checkpoint to database %s on %s"
            .formatted(settings.database(), settings.host()),
        "committer",
        () -> new PostgresTarget(settings, tables, name, deadLetters));
  }

  @Override
  public boolean foldsChanges() {
    return true;
  }

  @Override
  public TargetStatus status(
      PipelineSettings pipeline, StateStore store, String stateDir, boolean loadsInChunks) {
    return PostgresStatus.ofStream(pipeline, store, stateDir, loadsInChunks);
  }

  @Override
  public void requireDeadLetters(PipelineSettings pipeline, CheckFindings findings) {}
}
