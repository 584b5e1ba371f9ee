package espelho.commit;

import org.jspecify.annotations.Nullable;

/**
 * Where a run begins.
 *
 * @param found what the target holds under this suffix; null if the suffix has not begun
 * @param replica the same, under the file's present mapping
 * @param rewound the target lacks commits, and is to catch up from its own position
 * @param inPlace nothing says that the tables hold anything else than the marker does
 */
public record StartPlan(
    @Nullable Replica found, @Nullable Replica replica, boolean rewound, boolean inPlace) {
  public static final StartPlan FIRST_LOAD = new StartPlan(null, null, false, true);
}
