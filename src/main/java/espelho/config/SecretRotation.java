package espelho.config;

import espelho.model.EspelhoException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repeats a refused login while the secret files behind it may be in the middle of a rotation. The
 * server and a file never change at the same instant, and either may be first.
 *
 * <p>It waits only if the login has worked before in this command or its job, so that a wrong
 * password at start-up is refused at once.
 */
public final class SecretRotation {
  /** Kubernetes can take a minute or two to update a mounted secret. */
  public static final Duration WAIT = Duration.ofMinutes(3);

  private static final Logger LOG = LoggerFactory.getLogger(SecretRotation.class);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
  private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);

  /** Steep, since a server may lock a login out after a few failures. */
  private static final int PAUSE_FACTOR = 4;

  /** One attempt, which resolves the secrets itself. */
  public interface Login<T> {
    T attempt() throws SQLException;
  }

  private final String server;
  private final List<SecretText> files;
  private final Predicate<SQLException> isRefusal;

  /** {@code server} names the server in the log. */
  public SecretRotation(
      String server,
      SecretText user,
      SecretText password,
      Map<String, SecretText> properties,
      Predicate<SQLException> isRefusal) {
    this.server = server;
    this.isRefusal = isRefusal;
    files =
        Stream.concat(Stream.of(user, password), properties.values().stream())
            .filter(SecretText::readsFile)
            .toList();
  }

  /** Throws the last failure once the wait is over, cancelled or interrupted. */
  public <T> T logIn(Login<T> login, Duration wait, BooleanSupplier cancelled) throws SQLException {
    boolean waits = files.stream().anyMatch(SecretText::wasAccepted) && !wait.isZero();
    long deadline = 0;
    Duration pause = FIRST_PAUSE;
    for (int attempt = 1; ; attempt++) {
      Optional<List<String>> tried = read();
      try {
        T connection = login.attempt();
        files.forEach(SecretText::markAccepted);
        if (attempt > 1) {
          LOG.info("{} accepted the login after its secret files were read again.", server);
        }
        return connection;
      } catch (SQLException | EspelhoException failure) {
        // A file that is being replaced may be missing for a moment.
        boolean curable =
            failure instanceof SQLException error
                ? isRefusal.test(error)
                : tried.isEmpty() || read().isEmpty();
        if (!curable) {
          throw failure;
        }
        if (attempt == 1) {
          deadline = System.nanoTime() + wait.toNanos();
          if (!read().equals(tried)) {
            continue;
          }
        }
        long left = deadline - System.nanoTime();
        if (!waits || left <= 0) {
          throw failure;
        }
        LOG.warn(
            "The login to {} no longer works. Reading its secret files again for up to {} s, in case they are being rotated.",
            server,
            Duration.ofNanos(left).toSeconds());
        if (!awaitChange(tried, Math.min(left, pause.toNanos()), cancelled)) {
          throw failure;
        }
        pause = pause.compareTo(wait) < 0 ? pause.multipliedBy(PAUSE_FACTOR) : pause;
      }
    }
  }

  /** Waits until a file changes or the time passes. Returns false if it was cancelled. */
  private boolean awaitChange(Optional<List<String>> tried, long nanos, BooleanSupplier cancelled) {
    long end = System.nanoTime() + nanos;
    do {
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
      if (cancelled.getAsBoolean() || Thread.currentThread().isInterrupted()) {
        return false;
      }
    } while (end - System.nanoTime() > 0 && read().equals(tried));
    return true;
  }

  /** Empty if a file cannot be read, which the attempt then reports. */
  private Optional<List<String>> read() {
    try {
      return Optional.of(files.stream().map(SecretText::resolve).toList());
    } catch (EspelhoException unreadable) {
      return Optional.empty();
    }
  }
}
