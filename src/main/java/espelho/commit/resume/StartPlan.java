package espelho.commit.resume;

import espelho.commit.store.ReplicaState;
import espelho.model.TableName;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where a run resumes, as {@link ResumeRules} has decided.
 *
 * @param found what the target holds under this suffix; null if the suffix has not begun
 * @param replica the same, with the pipeline file's current mapping applied
 * @param rewound the target has lost commits, and must catch up from its own position
 * @param targetMatchesMarker no check suggests that the tables differ from what the marker says
 * @param verifiedFields by table, the source columns that a clean verify has compared since the
 *     last start
 */
public record StartPlan(
    @Nullable ReplicaState found,
    @Nullable ReplicaState replica,
    boolean rewound,
    boolean targetMatchesMarker,
    Map<TableName, Set<String>> verifiedFields) {
  public static final StartPlan FIRST_LOAD = new StartPlan(null, null, false, true, Map.of());
}
