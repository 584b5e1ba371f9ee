package espelho.model;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Collects the problems and warnings of the start-up checks, so that users see all at once. */
public final class CheckFindings {

  /** What is wrong, and what to do about it, each as a sentence. */
  public record Finding(String what, String remedy) {
    @Override
    public String toString() {
      return what + " " + remedy;
    }
  }

  private static final int MAX_NAMED = 5;

  private final Set<Finding> problems = new LinkedHashSet<>();
  private final Set<Finding> warnings = new LinkedHashSet<>();
  private final Set<Finding> advice = new LinkedHashSet<>();
  private final Set<Finding> hints = new LinkedHashSet<>();
  private boolean hasTransientProblem;

  /** Adds a problem, which keeps the job from starting. */
  public void problem(String what, String remedy) {
    problems.add(new Finding(what, remedy));
  }

  /** Adds a failure whose message already includes its remedy. */
  public void problem(EspelhoException failure) {
    problem(String.valueOf(failure.getMessage()), "", failure.isTransient());
  }

  /** Adds a problem that, if {@code isTransient}, may clear by itself, as an outage does. */
  public void problem(String what, String remedy, boolean isTransient) {
    problem(what, remedy);
    hasTransientProblem |= isTransient;
  }

  public void warning(String what, String remedy) {
    warnings.add(new Finding(what, remedy));
  }

  /** Adds a warning that no setting can clear, which is therefore not shown on every run. */
  public void advice(String what, String remedy) {
    advice.add(new Finding(what, remedy));
  }

  /** Adds a remark on something that is not wrong, which only {@code check} shows. */
  public void hint(String what, String remedy) {
    hints.add(new Finding(what, remedy));
  }

  public List<Finding> hints() {
    return List.copyOf(hints);
  }

  /** Makes warnings of the advice so far. */
  public void warnOfAdvice() {
    warnings.addAll(advice);
  }

  public void addAll(CheckFindings other) {
    advice.addAll(other.advice);
    hints.addAll(other.hints);
    problems.addAll(other.problems);
    hasTransientProblem |= other.hasTransientProblem;
    warnings.addAll(other.warnings);
  }

  public List<Finding> problems() {
    return List.copyOf(problems);
  }

  public List<Finding> warnings() {
    return List.copyOf(warnings);
  }

  /** Throws all problems as one failure, for checks that run inside the job. */
  public void throwIfProblems(EspelhoException.Kind kind) {
    if (hasProblems()) {
      throw new EspelhoException(
          kind, problems.stream().map(Finding::toString).collect(Collectors.joining("\n")));
    }
  }

  public boolean hasProblems() {
    return !problems.isEmpty();
  }

  /** Whether checking again may find less, as when a server could not be reached. */
  public boolean hasTransientProblem() {
    return hasTransientProblem;
  }

  /** Formats a list for a message: its first few items, and the number of the rest. */
  public static String abbreviate(List<?> items) {
    String named =
        items.stream().limit(MAX_NAMED).map(Object::toString).collect(Collectors.joining(", "));
    return items.size() > MAX_NAMED
        ? named + " and " + (items.size() - MAX_NAMED) + " more"
        : named;
  }
}
