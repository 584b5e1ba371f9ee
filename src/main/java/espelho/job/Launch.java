package espelho.job;

import espelho.commit.Submission;
import espelho.commit.TableRecord;
import espelho.config.Pipeline;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.source.Input;
import espelho.state.StateDirectory;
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
public record Launch(
    Pipeline pipeline,
    StateDirectory stateDirectory,
    Input input,
    List<TableBinding> tables,
    Submission submission,
    RestorePoint restorePoint,
    Map<TableName, TableRecord> records,
    boolean catchesUp,
    Optional<String> commitRecord) {}
