package espelho.ops.status;

import espelho.commit.store.ReplicaState;
import espelho.config.TableMapping;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.util.List;

/** What a target contributes to a change stream's status. The defaults suit one without tables. */
public interface TargetStatus {
  /** Whether a job is writing to it: running, stopped or unknown. */
  PipelineStatus.State state();

  List<String> notes();

  /** Whether it was asked and did not answer, which makes {@code status} fail. */
  default boolean isUnreachable() {
    return false;
  }

  /** Whether it is at the position that the marker records. If not, the lag cannot be known. */
  default boolean matchesMarker() {
    return true;
  }

  /** The mapping's target table, spelled as in the catalog if it was found there. */
  default TableName tableOf(TableMapping mapping) {
    return mapping.target();
  }

  /** The mapping with its target's columns, or without any if they are not known. */
  default TableBinding bindingOf(TableMapping mapping) {
    return new TableBinding(
        mapping.source(),
        mapping.target(),
        List.of(),
        List.of(),
        mapping.columns(),
        mapping.mode(),
        false,
        mapping.shaping());
  }

  /** Whether the mapping still names the target table that the marker records as loaded. */
  default boolean isMappedTo(TableMapping mapping, TableName loaded) {
    return true;
  }

  /** By default the marker's count, which is as old as the last commit. */
  default long openDeadLetters(ReplicaState replica) {
    return replica.stats().openDeadLetters();
  }
}
