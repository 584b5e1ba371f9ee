package espelho.cli;

import espelho.model.CheckFindings;
import espelho.report.MessageReporter;
import espelho.report.PluralFormat;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Prints lines, and on a terminal keeps a live panel below them. */
public final class Console implements MessageReporter {

  private final PrintStream out;
  private final PrintStream err;
  private final boolean terminal;
  private final StringBuilder errors = new StringBuilder();
  private int panelLines;

  public Console(PrintStream out, PrintStream err, boolean terminal) {
    this.out = out;
    this.err = err;
    this.terminal = terminal;
  }

  static Console ofProcess() {
    // The launcher script sets this. System.console() also depends on stdin and the Java version.
    Console console = new Console(System.out, System.err, Boolean.getBoolean("espelho.terminal"));
    if (console.terminal) {
      System.setErr(new PrintStream(console.new AbovePanel(), true, StandardCharsets.UTF_8));
    }
    return console;
  }

  boolean isTerminal() {
    return terminal;
  }

  @Override
  public synchronized void info(String line) {
    erasePanel();
    out.println(line);
  }

  @Override
  public synchronized void warn(String line) {
    erasePanel();
    err.println(line);
  }

  @Override
  public synchronized void error(String line) {
    errors.append(line).append('\n');
    warn(line);
  }

  @Override
  public void findings(CheckFindings findings) {
    for (CheckFindings.Finding warning : findings.warnings()) {
      warn("Warning: " + indented(warning, 2));
    }
    List<CheckFindings.Finding> problems = findings.problems();
    if (problems.isEmpty()) {
      return;
    }
    error("Found " + PluralFormat.count(problems.size(), "problem") + ". Nothing was changed.");
    for (int i = 0; i < problems.size(); i++) {
      error(String.format("%n%2d. %s", i + 1, indented(problems.get(i), 4)));
    }
  }

  private static String indented(CheckFindings.Finding finding, int spaces) {
    return (finding.what() + "\n" + finding.remedy())
        .strip()
        .replace("\n", "\n" + " ".repeat(spaces));
  }

  /** For errors that a retry has made obsolete. */
  synchronized void forgetErrors() {
    errors.setLength(0);
  }

  synchronized String errors() {
    return errors.toString().strip();
  }

  /** Replaces the panel. Lines too long for the terminal are clipped, so that they count as one. */
  synchronized void showPanel(List<String> lines) {
    erasePanel();
    out.print("\033[?7l" + String.join("\n", lines) + "\033[?7h\n");
    out.flush();
    panelLines = lines.size();
  }

  synchronized boolean hasPanel() {
    return panelLines > 0;
  }

  PrintWriter writer() {
    return new PrintWriter(out, true, StandardCharsets.UTF_8);
  }

  private synchronized void erasePanel() {
    if (panelLines > 0) {
      out.print("\033[" + panelLines + "F\033[J");
      out.flush();
      panelLines = 0;
    }
  }

  /** Standard error for logs: erases the panel first, so that the next one does not cover them. */
  private final class AbovePanel extends OutputStream {
    @Override
    public void write(int b) {
      write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      synchronized (Console.this) {
        erasePanel();
        err.write(bytes, offset, length);
        err.flush();
      }
    }
  }
}
