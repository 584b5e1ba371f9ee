package espelho.report;

import espelho.model.Findings;

/** Shows a command's messages to the user. */
public interface Reporter {
  void info(String line);

  void warn(String line);

  /** Says why the command fails. */
  void error(String line);

  /** Shows the warnings, and then the problems as a numbered list. */
  void findings(Findings findings);

  default Outcome refuse(Findings findings) {
    findings(findings);
    return Outcome.REFUSED;
  }

  default Outcome refuse(String reason) {
    error(reason);
    return Outcome.REFUSED;
  }
}
