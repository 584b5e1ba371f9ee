package espelho.query;

import org.jspecify.annotations.Nullable;

/**
 * The command line's options for a pass.
 *
 * @param force windows that have succeeded are run again
 * @param period a time in the period to stamp, in place of the current time
 * @param trustTarget the tables are accepted as they are
 */
public record QueryPassOptions(
    Goal goal, boolean force, @Nullable String period, boolean trustTarget) {

  public QueryPassOptions(Goal goal, boolean force, @Nullable String period) {
    this(goal, force, period, false);
  }

  /** Only the last two take locks or change anything. */
  public enum Goal {
    CHECK,
    DRY_RUN,
    RUN,
    REPLAY_QUARANTINE
  }

  /** Whether any flag asks for more, or less, than an ordinary pass. */
  public boolean isSpecial() {
    return goal != Goal.RUN || force || period != null;
  }

  boolean writes() {
    return goal == Goal.RUN || goal == Goal.REPLAY_QUARANTINE;
  }
}
