package espelho.config.yaml;

import espelho.model.CheckFindings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;

/** A file's problems and warnings, by line. None quotes a value, which may be a password. */
final class PipelineFileProblems {
  /** The line number of a problem that concerns the whole file. */
  static final int NO_LINE = 0;

  private record Entry(int line, String what, String remedy) {}

  private final Path file;
  private final List<Entry> problems = new ArrayList<>();
  private final List<Entry> warnings = new ArrayList<>();

  PipelineFileProblems(Path file) {
    this.file = file;
  }

  void problem(int line, String what, String remedy) {
    problems.add(new Entry(line, what, remedy));
  }

  /** Reports a problem with the whole file, and returns no result. */
  <T> Optional<T> refuse(String what, String remedy) {
    problem(NO_LINE, what, remedy);
    return Optional.empty();
  }

  void warning(int line, String what, String remedy) {
    warnings.add(new Entry(line, what, remedy));
  }

  boolean hasProblems() {
    return !problems.isEmpty();
  }

  void addTo(CheckFindings findings) {
    inFileOrder(problems, findings::problem);
    inFileOrder(warnings, findings::warning);
  }

  private void inFileOrder(List<Entry> entries, BiConsumer<String, String> add) {
    entries.sort(Comparator.comparingInt(Entry::line));
    for (Entry entry : entries) {
      String line = entry.line() == NO_LINE ? "" : ", line " + entry.line();
      add.accept(file + line + ": " + entry.what(), entry.remedy());
    }
  }
}
