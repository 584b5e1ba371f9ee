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
 * A pipeline that has passed its start-up checks, with all that they learned.
 *
 * @param records where each table stands as the job begins
 * @param catchesUp the target has lost commits, and the job begins at the target's own position
 * @param commitRecord says whether it is kept; empty for a topic
 */
public record CheckedPipeline(
    PipelineSettings pipeline,
    StateDirectory stateDirectory,
    ChangeSource input,
    StreamTarget target,
    List<TableBinding> tables,
    JobSubmission submission,
    RestorePoint restorePoint,
    Map<TableName, TableProgress> records,
    boolean catchesUp,
    Optional<String> commitRecord) {}
