package espelho.model;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** What the start-up checks found. Checks add to it and go on, so that users see it all at once. */
public final class Findings {

  /** What is wrong, and what to do about it, each as a sentence. */
  public record Finding(String what, String remedy) {
    @Override
    public String toString() {
      return what + " " + remedy;
    }
  }

  private final Set<Finding> problems = new LinkedHashSet<>();
  private final Set<Finding> warnings = new LinkedHashSet<>();

  /** Something that keeps the job from starting. */
  public void problem(String what, String remedy) {
    problems.add(new Finding(what, remedy));
  }

  /** A failure whose message already holds its remedy. */
  public void problem(EspelhoException failure) {
    problem(String.valueOf(failure.getMessage()), "");
  }

  public void warning(String what, String remedy) {
    warnings.add(new Finding(what, remedy));
  }

  public void addAll(Findings other) {
    problems.addAll(other.problems);
    warnings.addAll(other.warnings);
  }

  public List<Finding> problems() {
    return List.copyOf(problems);
  }

  public List<Finding> warnings() {
    return List.copyOf(warnings);
  }

  /** For checks made while the job runs, where nobody is there to print a list. */
  public void stopOnProblems(EspelhoException.Kind kind) {
    if (hasProblems()) {
      throw new EspelhoException(
          kind, problems.stream().map(Finding::toString).collect(Collectors.joining("\n")));
    }
  }

  public boolean hasProblems() {
    return !problems.isEmpty();
  }
}
