package espelho.job;

import espelho.commit.resume.JobSubmission;
import espelho.commit.store.TableProgress;
import espelho.config.PipelineSettings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.source.ChangeSource;
import espelho.state.directory.StateDirectory;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A change stream that has passed its start-up checks, with all that its job needs.
 *
 * @param progress each table's progress as the job begins
 * @param catchesUp the target has lost commits, and the job resumes from the target's own position
 * @param commitRecord a sentence on whether the commit record is kept; empty for a topic
 */
public record CheckedPipeline(
    PipelineSettings pipeline,
    StateDirectory stateDirectory,
    ChangeSource source,
    StreamTarget target,
    List<TableBinding> tables,
    JobSubmission submission,
    RestorePoint restorePoint,
    Map<TableName, TableProgress> progress,
    boolean catchesUp,
    Optional<String> commitRecord) {}
