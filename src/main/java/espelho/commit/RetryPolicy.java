package espelho.commit;

import espelho.model.EspelhoException;

/** Decides how long a committer retries a transient failure before it lets Flink restart. */
public interface RetryPolicy {

  /**
   * Waits before the next attempt.
   *
   * @param failures how many consecutive attempts have failed, from 1
   * @return false to give up
   */
  boolean pause(int failures, EspelhoException failure);
}
