package espelho.job;

import espelho.commit.resume.ResumeRequest;
import espelho.config.PipelineSettings;
import espelho.flink.operator.EncodingFailureHandler;
import espelho.flink.operator.StreamMessage;
import espelho.model.CheckFindings;
import espelho.model.LoadPlan;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.state.directory.StateDirectory;
import espelho.state.directory.TableBindingsFile;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.datastream.DataStream;

/** What the start-up checks and the job graph of a change stream need from a type of target. */
public interface TargetJobWiring {

  /** Runs the target's start-up checks, changing nothing and reporting every problem. */
  CheckedTarget check(
      PipelineSettings pipeline,
      StateDirectory directory,
      boolean trustTarget,
      CheckFindings findings);

  /** Describes the tables to the resume rules, as for a run without {@code --trust-target}. */
  ResumeRequest resumeRequest(
      PipelineSettings pipeline, List<TableBinding> tables, String stateDir, boolean loadsInChunks);

  /**
   * Checks the store of dead letters, if the target has one and could be reached.
   *
   * @param adopted the tables whose rows this run takes over without loading them
   */
  default void checkDeadLetters(
      PipelineSettings pipeline, List<TableBinding> adopted, CheckFindings findings) {}

  /**
   * Checks that the target can take the run's transactions. Called last, if nothing else is wrong.
   *
   * @param toLoad those of the tables whose initial load has yet to begin
   */
  default void checkCapacity(
      PipelineSettings pipeline,
      List<TableBinding> tables,
      List<TableBinding> toLoad,
      CheckFindings findings) {}

  /**
   * Checks the indexes that loads drop, if the target has any and could be reached.
   *
   * @param toLoad those of the tables whose initial load has yet to begin
   * @param missing the indexes that the marker names as dropped, by table
   */
  default void checkIndexes(
      PipelineSettings pipeline,
      List<TableBinding> tables,
      List<TableBinding> toLoad,
      Map<TableName, List<String>> missing,
      CheckFindings findings) {}

  /** Checks that the rows which these tables' loads will keep already have the tables' masks. */
  default void checkKeptRows(
      PipelineSettings pipeline, List<TableBinding> tables, CheckFindings findings) {}

  /** What an initial load does, as words that a table's name can follow: "empties and loads". */
  String describeLoad(TableMode mode, LoadPlan.Method method);

  /** Decides whether a row that cannot be encoded ends the job. By default it does. */
  default EncodingFailureHandler encodingFailureHandler(
      PipelineSettings pipeline, TableBindingsFile bindings) {
    return EncodingFailureHandler.FIXED_COLUMNS;
  }

  /**
   * Adds the operators that turn changes into batches, followed by {@link
   * ReplicationJob#addCommitter}, whose output it returns. What they capture is serialized, and
   * must hold no resolved secret.
   */
  DataStream<Void> addOperators(ReplicationJob job, DataStream<StreamMessage> changes);

  /** Whether it keeps only each key's net change in a checkpoint, so that readers may fold too. */
  default boolean foldsChanges() {
    return false;
  }
}
