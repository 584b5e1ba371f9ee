package espelho.job;

import espelho.commit.CommitProtocol;
import espelho.commit.Submission;
import espelho.config.Pipeline;
import espelho.config.PostgresSettings;
import espelho.config.TopicSettings;
import espelho.model.Positions;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.operator.BudgetedSource;
import espelho.operator.CommitOperator;
import espelho.operator.CommitOperatorFactory;
import espelho.operator.FoldOperator;
import espelho.operator.LoadTracker;
import espelho.operator.Message;
import espelho.operator.MessageType;
import espelho.operator.Refusals;
import espelho.postgres.LetterBox;
import espelho.postgres.PostgresTarget;
import espelho.postgres.TargetColumns;
import espelho.source.Input;
import espelho.state.BindingsFile;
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
      StreamExecutionEnvironment env, Launch launch, Positions sourceEnd, boolean untilCaughtUp) {
    env.configure(FlinkSettings.forJob(launch, env.getConfiguration()));

    // The lambdas below are serialized with what they capture, so they capture no more than this.
    Pipeline pipeline = launch.pipeline();
    Input input = launch.input();
    List<TableBinding> tables =
        pipeline.maxDeadLetters() > 0
            ? launch.tables().stream().map(TableBinding::keepingRefusedRows).toList()
            : launch.tables();
    Submission submission = launch.submission();

    BindingsFile bindings = launch.stateDirectory().bindings(submission.owner(), tables);
    LetterBox letters = pipeline.maxDeadLetters() > 0 ? new LetterBox(pipeline) : null;
    Refusals refusals =
        pipeline.destination() instanceof PostgresSettings postgres
            ? Refusals.unlessAltered(bindings, known -> TargetColumns.refresh(postgres, known))
            : Refusals.FINAL;
    MessageType messages = new MessageType();
    List<TableName> sources = tables.stream().map(TableBinding::source).toList();
    DataStream<Message> tracked =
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
            .keyBy(Message::keyOf, Types.STRING)
            .process(new LoadTracker(input.loadsInChunks() ? null : sourceEnd), messages)
            .name("Track loads")
            .setDescription("Keeps each table's initial-load state, and orders it emptied once")
            .uid(uid(submission, "load-tracker"));
    CommitProtocol.Limits limits =
        new CommitProtocol.Limits(
            HELD_BUDGETS * pipeline.bufferBytes(),
            pipeline.bufferBytes() / BLOCKED_SHARE,
            untilCaughtUp ? Duration.ZERO : CONFLICT_GRACE);
    if (pipeline.destination() instanceof TopicSettings topic) {
      Publishing.define(tracked, launch, topic, bindings, limits);
      return;
    }

    PostgresSettings target = pipeline.target();
    CommitOperator.Setup committer =
        new CommitOperator.Setup(
            submission,
            launch.stateDirectory(),
            bindings,
            launch.restorePoint().path(),
            () -> new PostgresTarget(target, tables, submission.pipeline(), letters),
            input::currentEnd,
            limits);

    tracked
        .transform(
            "Fold changes", messages, new FoldOperator(TableModes.foldPlan(launch), refusals))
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
  static String uid(Submission submission, String operator) {
    return String.join(
        "/",
        "espelho",
        submission.pipeline(),
        submission.suffix(),
        String.valueOf(submission.generation()),
        operator);
  }
}
