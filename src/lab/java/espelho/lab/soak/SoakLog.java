package espelho.lab.soak;

import java.io.PrintStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Prints the soak's progress, and collects the problems that fail it. */
final class SoakLog {
  private final PrintStream out;
  private final Instant start = Instant.now();
  private final List<String> problems = new CopyOnWriteArrayList<>();

  SoakLog(PrintStream out) {
    this.out = out;
  }

  void progress(String text) {
    out.printf("%4d s  %s%n", Duration.between(start, Instant.now()).toSeconds(), text);
  }

  void problem(String text) {
    problems.add(text);
    progress("FAILED: " + text);
  }

  void print(String line) {
    out.println(line);
  }

  List<String> problems() {
    return List.copyOf(problems);
  }
}
