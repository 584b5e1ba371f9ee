package espelho.lab.soak;

import java.util.Locale;

/** The faults that the soak can inject. {@link FaultInjector} implements them. */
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

  /**
   * Whether the fault first waits for the load to end. A round does not start with such a fault.
   */
  boolean awaitsStreaming() {
    return switch (this) {
      case RELOAD_TRUNCATE, RELOAD_STAGED, RESTORE_TARGET, LOSSY_FAILOVER -> true;
      default -> false;
    };
  }

  /** Whether the fault takes only seconds, because it starts no Flink process, job or load. */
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
