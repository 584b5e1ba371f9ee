package espelho.lab.soak;

import java.util.Locale;

/** The kinds of fault. {@link FaultInjector} says what each one does. */
public enum FaultKind {
  KILL_TASKMANAGER,
  KILL_JOBMANAGER,
  FREEZE_TASKMANAGER,
  CRASH_POSTGRESQL,
  CRASH_DURING_COMMIT,
  READ_ONLY,
  HOLD_LOCK,
  CUT_TARGET,
  HANG_TARGET,
  CUT_SOURCE,
  HANG_SOURCE,
  RESTART_BROKER,
  UNWRITABLE_MARKER,
  UNWRITABLE_CHECKPOINTS,
  FRESH_COPY,
  WOKEN_COPY,
  RELOAD_TRUNCATE,
  RELOAD_STAGED,
  RESTORE_TARGET,
  LOSSY_FAILOVER;

  /** These wait for a load to end, so a run does not open with them. */
  boolean awaitsStreaming() {
    return switch (this) {
      case RELOAD_TRUNCATE, RELOAD_STAGED, RESTORE_TARGET, LOSSY_FAILOVER -> true;
      default -> false;
    };
  }

  /** These pass in a few seconds, since they start no Flink process, submission or load. */
  boolean isBrief() {
    return switch (this) {
      case CRASH_POSTGRESQL,
          CRASH_DURING_COMMIT,
          READ_ONLY,
          CUT_TARGET,
          CUT_SOURCE,
          UNWRITABLE_MARKER,
          UNWRITABLE_CHECKPOINTS ->
          true;
      default -> false;
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
