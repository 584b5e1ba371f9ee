package espelho.report;

import espelho.model.CheckFindings;

/** Shows a command's messages to the user. */
public interface MessageReporter {
  void info(String line);

  void warn(String line);

  /** Says why the command fails. */
  void error(String line);

  /** Shows the warnings, and then the problems as a numbered list. */
  void findings(CheckFindings findings);

  default CommandOutcome refuse(CheckFindings findings) {
    findings(findings);
    return CommandOutcome.REFUSED;
  }

  default CommandOutcome refuse(String reason) {
    error(reason);
    return CommandOutcome.REFUSED;
  }
}
