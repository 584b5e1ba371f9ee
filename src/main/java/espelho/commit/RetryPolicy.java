package espelho.commit;

import espelho.model.EspelhoException;

/** How long a committer keeps trying before it leaves a transient failure to Flink's restarts. */
public interface RetryPolicy {

  /**
   * Waits before the next try.
   *
   * @param failures how many tries in a row have failed, from 1
   * @return false to give up
   */
  boolean pause(int failures, EspelhoException failure);
}
