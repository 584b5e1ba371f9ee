package espelho.cli;

import espelho.report.Outcome;
import java.util.stream.Stream;

/** The exit statuses that scripts rely on. */
final class ExitStatus {

  static final int DONE = 0;
  static final int FAILED = 1;

  private ExitStatus() {}

  static int of(Outcome outcome) {
    return switch (outcome) {
      case DONE -> DONE;
      case FAILED -> FAILED;
      case REFUSED -> 2;
      case DIFFERENT -> 3;
    };
  }

  static Outcome outcome(int status) {
    return Stream.of(Outcome.values())
        .filter(outcome -> of(outcome) == status)
        .findAny()
        .orElse(Outcome.FAILED);
  }
}
