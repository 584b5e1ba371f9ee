package espelho.report;

/** How a command ended. Each outcome has its own exit status. */
public enum Outcome {
  DONE,
  FAILED,
  /** Refused at start-up, with nothing changed. */
  REFUSED,
  /** {@code verify} found differences. */
  DIFFERENT
}
