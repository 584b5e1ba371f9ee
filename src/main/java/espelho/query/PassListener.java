package espelho.query;

/** Where a pass tells of its progress. No line holds a row's values. */
public interface PassListener {
  void say(String line);

  void warn(String line);

  /** Why a run failed. */
  void complain(String line);
}
