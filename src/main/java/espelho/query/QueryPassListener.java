package espelho.query;

import espelho.query.store.RunCounts;

/** Receives a pass's progress lines. No line holds row values. */
public interface QueryPassListener {
  void info(String line);

  void warn(String line);

  default void published(String runName, RunCounts counts) {
    info(runName + ": " + counts + ".");
  }

  default void failed(String runName, String why) {
    error(runName + " failed. " + why);
  }

  /** Reports why a run failed. */
  void error(String line);
}
