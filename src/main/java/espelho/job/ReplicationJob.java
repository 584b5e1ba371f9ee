package espelho.job;

import espelho.commit.CommitProtocol;
import espelho.commit.resume.JobSubmission;
import espelho.commit.target.CommitTarget;
import espelho.flink.operator.CommitOperator;
import espelho.flink.operator.CommitOperatorFactory;
import espelho.flink.operator.EncodingFailureHandler;
import espelho.flink.operator.LoadTracker;
import espelho.flink.operator.StreamMessage;
import espelho.flink.operator.StreamMessageTypeInfo;
import espelho.flink.source.BudgetedSource;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.source.ChangeSource;
import espelho.source.LoadLimits;
import espelho.state.directory.TableBindingsFile;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.function.SerializableSupplier;

/**
 * Builds a change stream's job graph: the source, the load tracker and the target's operators.
 *
 * @param tables as the job encodes them: with dead letters on, they keep their rejected rows
 */
public record ReplicationJob(
    CheckedPipeline checked,
    boolean untilCaughtUp,
    List<TableBinding> tables,
    TableBindingsFile bindings,
    EncodingFailureHandler encodingFailures) {

  /** How many byte budgets the committer may hold back until it has read past a commit in doubt. */
  private static final int HELD_BUDGETS = 4;

  /** Rows that wait for a unique value may take one byte budget divided by this. */
  private static final int BLOCKED_SHARE = 4;

  /** The least time for which such a row waits. With {@code --until-caught-up} there is none. */
  private static final Duration CONFLICT_GRACE = Duration.ofSeconds(20);

  /** A run that is meant to end gives up after this many restarts. */
  private static final int RESTARTS_UNTIL_CAUGHT_UP = 5;

  /**
   * Adds the job to an environment, and returns the committer's output, which is empty.
   *
   * @param sourceEnd the source's end at submission; needed only where the load is part of the log
   */
  public static DataStream<Void> define(
      StreamExecutionEnvironment env,
      CheckedPipeline checked,
      LogPositions sourceEnd,
      boolean untilCaughtUp) {
    env.configure(FlinkSettings.forJob(checked, env.getConfiguration()));

    if (untilCaughtUp) {
      env.configure(
          new Configuration()
              .set(RestartStrategyOptions.RESTART_STRATEGY, "exponential-delay")
              .set(
                  RestartStrategyOptions.RESTART_STRATEGY_EXPONENTIAL_DELAY_ATTEMPTS,
                  RESTARTS_UNTIL_CAUGHT_UP + plannedRestarts(checked)));
    }
    List<TableBinding> tables = checked.tables();
    if (checked.pipeline().maxDeadLetters() > 0) {
      tables = tables.stream().map(TableBinding::withDeadLetters).toList();
    }
    TableBindingsFile bindings =
        checked.stateDirectory().bindings(checked.submission().owner(), tables);
    EncodingFailureHandler failures =
        checked.target().encodingFailureHandler(checked.pipeline(), bindings);
    ReplicationJob job = new ReplicationJob(checked, untilCaughtUp, tables, bindings, failures);
    return checked.target().addOperators(job, job.addSource(env, sourceEnd));
  }

  /**
   * Flink counts these as failures: one for the wider columns, and one for each new capture
   * instance.
   */
  private static int plannedRestarts(CheckedPipeline checked) {
    List<TableBinding> followed =
        checked.tables().stream().filter(table -> table.rules().followsSchema()).toList();
    if (followed.isEmpty()) {
      return 0;
    }
    return 1
        + (int)
            checked.source().uncapturedColumns(followed).values().stream()
                .filter(columns -> !columns.isEmpty())
                .count();
  }

  private DataStream<StreamMessage> addSource(
      StreamExecutionEnvironment env, LogPositions sourceEnd) {
    // The lambda below is serialized with what it captures, so it must not use a field.
    ChangeSource source = checked.source();
    TableBindingsFile bindingsFile = bindings;
    Map<String, String> identity = checked.submission().sourceIdentity();
    LoadLimits limits = LoadLimits.of(checked.pipeline(), env.getParallelism());
    StreamMessageTypeInfo messages = new StreamMessageTypeInfo();
    List<TableName> sourceTables = tables.stream().map(TableBinding::source).toList();
    return env.fromSource(
            new BudgetedSource<>(
                () -> source.withTables(bindingsFile.read()).createSource(identity, limits),
                sourceTables,
                foldedTables(),
                checked.pipeline().bufferBytes(),
                encodingFailures),
            WatermarkStrategy.noWatermarks(),
            source.name(),
            messages)
        .setDescription(source.description())
        .uid(uid("source"))
        .setParallelism(source.readers(env.getParallelism()))
        .keyBy(StreamMessage::keyOf, Types.STRING)
        .process(
            new LoadTracker(
                source.loadsInChunks() ? null : sourceEnd, untilCaughtUp && checked.mayBackfill()),
            messages)
        .name("Track loads")
        .setDescription("Keeps each table's initial-load state, and orders it emptied once")
        .uid(uid("load-tracker"));
  }

  private Set<TableName> foldedTables() {
    return tables.stream()
        .filter(table -> checked.target().foldsChanges() && table.mode() != TableMode.HISTORY)
        .map(TableBinding::source)
        .collect(Collectors.toSet());
  }

  /**
   * Ends the graph with the commit operator, whose parallelism is 1.
   *
   * @param operator the last part of its uid
   * @param target opens the target, in the process that runs the operator
   */
  public DataStream<Void> addCommitter(
      DataStream<StreamMessage> batches,
      String name,
      String description,
      String operator,
      SerializableSupplier<CommitTarget> target) {
    long bufferBytes = checked.pipeline().bufferBytes();
    CommitProtocol.Limits limits =
        new CommitProtocol.Limits(
            HELD_BUDGETS * bufferBytes,
            bufferBytes / BLOCKED_SHARE,
            untilCaughtUp ? Duration.ZERO : CONFLICT_GRACE);
    // The lambda below is serialized with what it captures, so it must not use a field.
    ChangeSource source = checked.source();
    TableBindingsFile bindingsFile = bindings;
    Map<String, String> identity = checked.submission().sourceIdentity();
    CommitOperator.Setup setup =
        new CommitOperator.Setup(
            checked.submission(),
            checked.stateDirectory(),
            bindings,
            checked.restorePoint().path(),
            target,
            source::currentEnd,
            positions -> source.findGap(positions, identity),
            () -> source.withTables(bindingsFile.read()).upkeep(),
            limits,
            checked.pipeline().checkpointInterval(),
            checked.warnings());
    describeJob(batches.getExecutionConfig(), description);
    long subtaskBytes = bufferBytes / checked.source().readers(batches.getParallelism());
    return batches
        .transform(name, Types.VOID, new CommitOperatorFactory(setup, subtaskBytes))
        .setDescription(description + ". Accumulators shows each table's state")
        .uid(uid(operator))
        .disableChaining()
        .forceNonParallel();
  }

  /** A job has no description, but the UI shows its parameters on the Configuration tab. */
  private void describeJob(ExecutionConfig job, String target) {
    Configuration parameters = Configuration.fromMap(job.getGlobalJobParameters().toMap());
    parameters.setString("espelho.source", checked.source().description());
    parameters.setString("espelho.target", target);
    parameters.setString("espelho.start", checked.summary());
    parameters.setString("espelho.state_dir", checked.stateDirectory().root().toString());
    job.setGlobalJobParameters(parameters);
  }

  /** An operator's uid. Flink matches saved state by it, so its form never changes. */
  public String uid(String operator) {
    JobSubmission submission = checked.submission();
    String generation = String.valueOf(submission.generation());
    return String.join(
        "/", "espelho", submission.pipeline(), submission.suffix(), generation, operator);
  }
}
