package espelho.query;

/** Receives a pass's progress lines. No line holds row values. */
public interface QueryPassListener {
  void info(String line);

  void warn(String line);

  /** Reports why a run failed. */
  void error(String line);
}
