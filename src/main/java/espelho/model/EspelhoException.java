package espelho.model;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A failure with a known cause. The message names the cause and the remedy. Neither it nor any
 * attached cause may contain a secret or a row value.
 */
public final class EspelhoException extends RuntimeException {

  private static final long serialVersionUID = 1L;

  /** Decides whether the job retries or stops. Only {@link #TRANSIENT} is retried. */
  public enum Kind {
    /** May clear by itself: a lost connection, a failover, a read-only server, a deadlock. */
    TRANSIENT,
    /** The settings, the mapping or the grants are wrong. */
    MISCONFIGURED,
    /** A message or a value cannot be applied. */
    BAD_RECORD,
    /** The job cannot be sure that the replica is complete. */
    LOST_POSITION,
    /** Another copy of the pipeline writes to these tables. */
    SUPERSEDED
  }

  private final Kind kind;

  public EspelhoException(Kind kind, String message) {
    this(kind, message, null);
  }

  public EspelhoException(Kind kind, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  /** The outermost {@code EspelhoException} in a chain of causes. */
  public static Optional<EspelhoException> findIn(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof EspelhoException explained) {
        return Optional.of(explained);
      }
    }
    return Optional.empty();
  }

  public Kind kind() {
    return kind;
  }

  public boolean isTransient() {
    return kind == Kind.TRANSIENT;
  }
}
