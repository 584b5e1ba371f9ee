package espelho.commit.resume;

import espelho.commit.store.ServerPosition;
import espelho.model.TableName;
import java.io.Serializable;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the client knew when it submitted the job.
 *
 * @param owner random, and the same through all of the job's restarts
 * @param predecessor the marker's owner at that time, from whom alone this job may take over
 * @param resuming the tables for which the source was told to read no load
 * @param trustedServer where the target stood when the user vouched for it
 */
public record JobSubmission(
    ResumeRequest request,
    int generation,
    String owner,
    @Nullable String predecessor,
    Set<TableName> resuming,
    Map<String, String> sourceIdentity,
    @Nullable ServerPosition trustedServer)
    implements Serializable {

  public String pipeline() {
    return request.pipeline();
  }

  public String suffix() {
    return request.suffix();
  }

  /** By source name. */
  public Map<TableName, TableRequest> tables() {
    return request.tables();
  }
}
