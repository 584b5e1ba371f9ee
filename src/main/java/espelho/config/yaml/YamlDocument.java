package espelho.config.yaml;

import java.io.StringReader;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.reader.ReaderException;

/**
 * Parses YAML into nodes that keep their line numbers. SnakeYAML's messages quote the file, which
 * may hold secrets, so syntax errors are reworded.
 */
final class YamlDocument {
  /** Non-breaking and invisible spaces, as in text pasted from a web page or a chat. */
  static final String ODD_SPACE = "[\\p{Zs}\\u200b\\ufeff&&[^ ]]";

  private static final int MAX_DEPTH = 50;
  private static final Pattern ODD_LAYOUT = Pattern.compile("^[ -]*+([\\w.]++: *+)?" + ODD_SPACE);
  private static final Pattern NO_SPACE = Pattern.compile("^[ -]*+\\w++:\\S");
  private static final String QUOTE_IT = "Put the whole value in single quotes.";

  /** A likely cause of a syntax error, with a pattern for the parser's message or the line. */
  private record Cause(Pattern pattern, String what, String remedy) {
    Cause(String regex, String what, String remedy) {
      this(Pattern.compile(regex), what, remedy);
    }
  }

  private static final List<Cause> BY_MESSAGE =
      List.of(
          new Cause("TAB", "a tab is used for spacing.", "Use spaces."),
          new Cause("another document", "a second YAML document begins.", "Keep one in a file."),
          new Cause("alias|anchor|[tT]ag", "a value begins with *, & or !.", QUOTE_IT),
          new Cause("cannot start any token", "a value begins with a reserved sign.", QUOTE_IT),
          new Cause("escape", "a backslash stands inside double quotes.", QUOTE_IT),
          new Cause("quoted scalar", "a quote is not closed.", "Close it."));

  private static final List<Cause> BY_LINE =
      List.of(
          new Cause("[“”‘’]", "there are typographic quotes.", "Retype them as straight quotes."),
          new Cause(NO_SPACE, "a colon has no space after it.", "Add one."),
          new Cause("^ *+\t", "a tab is used for spacing.", "Use spaces."),
          new Cause("[{,][^{,]*: \\$\\{", "a reference inside braces is not quoted.", QUOTE_IT),
          new Cause(": \"[^\"]*+\"[^ ,}]", "text follows a closing quote.", QUOTE_IT));

  private static final Cause UNKNOWN =
      new Cause(
          "",
          "this is not valid YAML.",
          "Check the indentation and the space after each colon, here and just above, and quote"
              + " any value that has punctuation.");

  private YamlDocument() {}

  static Optional<Node> parse(List<String> lines, PipelineFileProblems problems) {
    for (int index = 0; index < lines.size(); index++) {
      if (ODD_LAYOUT.matcher(lines.get(index)).find()) {
        // The parser would accept it, as part of a key or a value.
        reportOddSpace(index + 1, problems);
      } else if (lines.get(index).startsWith("```")) {
        problems.problem(index + 1, "a Markdown code fence was pasted in.", "Remove the line.");
      }
    }
    return problems.hasProblems() ? Optional.empty() : compose(lines, problems);
  }

  static void reportOddSpace(int line, PipelineFileProblems problems) {
    problems.problem(
        line, "there is a non-breaking or invisible space.", "Retype it as an ordinary space.");
  }

  static int line(Node node) {
    return node.getStartMark().getLine() + 1;
  }

  private static Optional<Node> compose(List<String> lines, PipelineFileProblems problems) {
    LoaderOptions options = new LoaderOptions();
    options.setCodePointLimit(PipelineFileText.MAX_BYTES + 1);
    options.setNestingDepthLimit(MAX_DEPTH);
    // Aliases are never expanded, so any number of them is cheap.
    options.setMaxAliasesForCollections(Integer.MAX_VALUE);
    try {
      Node root = new Yaml(options).compose(new StringReader(String.join("\n", lines) + "\n"));
      return root != null
          ? Optional.of(root)
          : problems.refuse("the file is empty.", "Give name, source, target and tables.");
    } catch (MarkedYAMLException e) {
      explain(e, lines, problems);
    } catch (ReaderException e) {
      int index = 0;
      while (index < lines.size() - 1 && lines.get(index).indexOf(e.getCodePoint()) < 0) {
        index++;
      }
      problems.problem(index + 1, "there is a control character.", "Remove it.");
    } catch (YAMLException e) {
      return problems.refuse(
          "the file nests deeper than " + MAX_DEPTH + " levels.",
          "Check that it is the pipeline file.");
    }
    return Optional.empty();
  }

  private static void explain(
      MarkedYAMLException error, List<String> lines, PipelineFileProblems problems) {
    String message = error.getContext() + " " + error.getProblem();
    // The parser notices that a key or a quote is unfinished only on a later line.
    boolean noticedLate = message.contains("simple key") || message.contains("quoted scalar");
    Mark mark = noticedLate ? error.getContextMark() : error.getProblemMark();
    int index = Math.min(mark.getLine(), lines.size() - 1);
    // With no space after its colon, the previous line is a scalar that runs on into this one.
    if (index > 0
        && message.contains("mapping values")
        && NO_SPACE.matcher(lines.get(index - 1)).find()) {
      index--;
    }
    String line = lines.get(index);
    Cause cause =
        firstMatch(BY_MESSAGE, message).or(() -> firstMatch(BY_LINE, line)).orElse(UNKNOWN);
    problems.problem(index + 1, cause.what(), cause.remedy());
  }

  private static Optional<Cause> firstMatch(List<Cause> causes, String text) {
    return causes.stream().filter(cause -> cause.pattern().matcher(text).find()).findFirst();
  }
}
