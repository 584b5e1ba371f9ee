package espelho.job;

import espelho.commit.CommitProtocol;
import espelho.commit.resume.JobSubmission;
import espelho.config.KafkaTargetSettings;
import espelho.config.PipelineSettings;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.PostgresTarget;
import espelho.connector.postgres.TargetColumnReader;
import espelho.connector.postgres.deadletter.DeadLetterStore;
import espelho.flink.host.FlinkSettings;
import espelho.flink.operator.ChangeBufferOperator;
import espelho.flink.operator.CommitOperator;
import espelho.flink.operator.CommitOperatorFactory;
import espelho.flink.operator.EncodingFailureHandler;
import espelho.flink.operator.LoadTracker;
import espelho.flink.operator.StreamMessage;
import espelho.flink.operator.StreamMessageTypeInfo;
import espelho.flink.source.BudgetedSource;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.source.ChangeSource;
import espelho.state.directory.BindingsFile;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The job graph: source, load tracker, folder, committer. */
public final class ReplicationJob {

  /** How many budgets may wait for a commit in doubt to be overtaken. */
  private static final int HELD_BUDGETS = 4;

  /** Rows that wait for a unique value may take this part of one budget. */
  private static final int BLOCKED_SHARE = 4;

  /** How long such a row waits at least, in a job that is not about to end. */
  private static final Duration CONFLICT_GRACE = Duration.ofSeconds(20);

  private ReplicationJob() {}

  /**
   * Adds the job to an environment.
   *
   * @param sourceEnd the source's end at submission; needed only where the load is part of the log
   */
  public static void define(
      StreamExecutionEnvironment env,
      CheckedPipeline checked,
      LogPositions sourceEnd,
      boolean untilCaughtUp) {
    env.configure(FlinkSettings.forJob(checked, env.getConfiguration()));

    // The lambdas below are serialized with what they capture, so they capture no more than this.
    PipelineSettings pipeline = checked.pipeline();
    ChangeSource input = checked.input();
    List<TableBinding> tables =
        pipeline.maxDeadLetters() > 0
            ? checked.tables().stream().map(TableBinding::keepingRefusedRows).toList()
            : checked.tables();
    JobSubmission submission = checked.submission();

    BindingsFile bindings = checked.stateDirectory().bindings(submission.owner(), tables);
    DeadLetterStore letters = pipeline.maxDeadLetters() > 0 ? new DeadLetterStore(pipeline) : null;
    EncodingFailureHandler refusals =
        pipeline.destination() instanceof PostgresSettings postgres
            ? EncodingFailureHandler.unlessAltered(
                bindings, known -> TargetColumnReader.refresh(postgres, known))
            : EncodingFailureHandler.FINAL;
    StreamMessageTypeInfo messages = new StreamMessageTypeInfo();
    List<TableName> sources = tables.stream().map(TableBinding::source).toList();
    DataStream<StreamMessage> tracked =
        env.fromSource(
                BudgetedSource.of(
                    () ->
                        input.withTables(bindings.read()).createSource(submission.sourceIdentity()),
                    sources,
                    pipeline.bufferBytes(),
                    refusals),
                WatermarkStrategy.noWatermarks(),
                input.description(),
                messages)
            .uid(uid(submission, "source"))
            .keyBy(StreamMessage::keyOf, Types.STRING)
            .process(new LoadTracker(input.loadsInChunks() ? null : sourceEnd), messages)
            .name("Track loads")
            .setDescription("Keeps each table's initial-load state, and orders it emptied once")
            .uid(uid(submission, "load-tracker"));
    CommitProtocol.Limits limits =
        new CommitProtocol.Limits(
            HELD_BUDGETS * pipeline.bufferBytes(),
            pipeline.bufferBytes() / BLOCKED_SHARE,
            untilCaughtUp ? Duration.ZERO : CONFLICT_GRACE);
    if (pipeline.destination() instanceof KafkaTargetSettings topic) {
      KafkaTargetWiring.define(tracked, checked, topic, bindings, limits);
      return;
    }

    PostgresSettings target = pipeline.target();
    CommitOperator.Setup committer =
        new CommitOperator.Setup(
            submission,
            checked.stateDirectory(),
            bindings,
            checked.restorePoint().path(),
            () -> new PostgresTarget(target, tables, submission.pipeline(), letters),
            input::currentEnd,
            limits);

    tracked
        .transform(
            "Fold changes",
            messages,
            new ChangeBufferOperator(StoredTableModes.foldPlan(checked), refusals))
        .setDescription("Reduces each checkpoint's changes to one image per key")
        .uid(uid(submission, "folder"))
        .transform(
            "Commit to PostgreSQL",
            Types.VOID,
            new CommitOperatorFactory(committer, pipeline.bufferBytes() / env.getParallelism()))
        .setDescription(
            "Applies each completed checkpoint to database "
                + target.database()
                + " on "
                + target.host())
        .uid(uid(submission, "committer"))
        .disableChaining()
        .forceNonParallel();
  }

  /** Savepoints are matched by these, so they never change. */
  static String uid(JobSubmission submission, String operator) {
    return String.join(
        "/",
        "espelho",
        submission.pipeline(),
        submission.suffix(),
        String.valueOf(submission.generation()),
        operator);
  }
}
