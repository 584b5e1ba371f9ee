package espelho.commit.resume;

import espelho.model.TableName;
import java.io.Serializable;
import java.util.Map;

/**
 * The parts of a pipeline file and its flags that decide whether and where a run can resume.
 *
 * @param stateDir the canonical path of the pipeline's directory in {@code state_dir}
 * @param tables by source name
 * @param loadsInChunks whether the load is a snapshot, which cannot be read the same way twice
 */
public record ResumeRequest(
    String pipeline,
    String suffix,
    String stateDir,
    Map<TableName, TableLoadRequest> tables,
    boolean loadsInChunks,
    Trust trust)
    implements Serializable {

  /** How much {@code --trust-target} accepts. */
  public enum Trust {
    NOTHING,
    /** Whatever cannot be checked. Commits that the record shows to be lost are still redone. */
    TARGET,
    /** Lost commits too, because the source no longer has their changes. */
    LOST_COMMITS
  }

  public ResumeRequest withTrust(Trust other) {
    return new ResumeRequest(pipeline, suffix, stateDir, tables, loadsInChunks, other);
  }

  boolean isTrusting() {
    return trust != Trust.NOTHING;
  }
}
