package espelho.cli;

import espelho.model.Findings;
import java.util.List;
import java.util.Locale;

/** Prints what the start-up checks found. */
final class FindingsPrinter {

  private FindingsPrinter() {}

  static void print(Findings findings, Console console) {
    for (Findings.Finding warning : findings.warnings()) {
      console.warn("Warning: " + indented(warning, 2));
    }
    List<Findings.Finding> problems = findings.problems();
    if (problems.isEmpty()) {
      return;
    }
    console.complain("Found " + count(problems.size(), "problem") + ". Nothing was changed.");
    for (int i = 0; i < problems.size(); i++) {
      console.complain(String.format("%n%2d. %s", i + 1, indented(problems.get(i), 4)));
    }
  }

  static String count(long number, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
  }

  private static String indented(Findings.Finding finding, int spaces) {
    return (finding.what() + "\n" + finding.remedy())
        .strip()
        .replace("\n", "\n" + " ".repeat(spaces));
  }
}
