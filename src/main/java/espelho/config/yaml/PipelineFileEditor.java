package espelho.config.yaml;

import espelho.config.PipelineSettings;
import espelho.config.PostgresSettings;
import espelho.config.SourceSettings;
import espelho.config.TableMapping;
import espelho.model.CheckFindings;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.DumperOptions.FlowStyle;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * Adds entries to a pipeline file's {@code tables}, which may be missing, for {@code init}. The
 * rest of the file's text stays as it was written.
 */
public final class PipelineFileEditor {
  private static final String KEY = "tables";

  /** A placeholder for missing entries, so that the rest of the file can be parsed as usual. */
  private static final String ANY_TABLE =
      KEY + ": [{source_schema: s, source_table: t, primary_key: k}]";

  private static final Pattern EMPTY_TABLES =
      Pattern.compile("^( *" + KEY + " *:) *(?:\\[ *]|~|null)?");
  private static final Pattern AFTER_LINE = Pattern.compile("(?<=\\n)|(?<=\\r)(?!\\n)");

  /**
   * Where new entries are inserted.
   *
   * @param keyLine the index of the line with the key {@code tables}, or -1
   * @param line the index of the line before which they are put
   */
  private record InsertionPoint(
      int keyLine, int line, String topIndent, String indent, boolean empty) {}

  private final PipelineParser parser;
  private final Path file;
  private final List<String> lines;
  private final InsertionPoint insertion;

  private final PipelineSettings pipeline;

  private PipelineFileEditor(
      PipelineParser parser,
      Path file,
      List<String> lines,
      InsertionPoint insertion,
      PipelineSettings pipeline) {
    this.parser = parser;
    this.file = file;
    this.lines = lines;
    this.insertion = insertion;

    this.pipeline = pipeline;
  }

  /** Empty if the file has any problem but a lack of tables. */
  public static Optional<PipelineFileEditor> read(
      PipelineParser parser, Path file, CheckFindings findings) {
    PipelineFileProblems problems = new PipelineFileProblems(file);
    Optional<PipelineFileEditor> editor =
        PipelineFileText.read(file, problems)
            .flatMap(text -> read(parser, file, text.lines(), problems));
    problems.addTo(findings);
    return editor;
  }

  private static Optional<PipelineFileEditor> read(
      PipelineParser parser, Path file, List<String> lines, PipelineFileProblems problems) {
    Node root = YamlDocument.parse(lines, problems).orElse(null);
    if (root == null) {
      return Optional.empty();
    }
    if (!(root instanceof MappingNode top) || top.getFlowStyle() == FlowStyle.FLOW) {
      problems.problem(
          YamlDocument.line(root),
          "the file is not a list of settings.",
          "Write name, source and target each on a line of its own.");
      return Optional.empty();
    }
    String topIndent = " ".repeat(top.getStartMark().getColumn());
    InsertionPoint insertion = findInsertionPoint(top, lines, topIndent);
    List<String> whole = new ArrayList<>(lines);
    if (insertion.keyLine < 0) {
      whole.add(insertion.line, topIndent + ANY_TABLE);
    } else if (insertion.empty) {
      whole.set(insertion.keyLine, topIndent + ANY_TABLE);
    }
    return parse(parser, whole, problems)
        .map(pipeline -> new PipelineFileEditor(parser, file, lines, insertion, pipeline));
  }

  private static InsertionPoint findInsertionPoint(
      MappingNode top, List<String> lines, String topIndent) {
    List<NodeTuple> keys = top.getValue();
    for (int i = 0; i < keys.size(); i++) {
      if (keys.get(i).getKeyNode() instanceof ScalarNode key && key.getValue().equals(KEY)) {
        Node value = keys.get(i).getValueNode();
        boolean empty =
            value.getTag().equals(Tag.NULL)
                || (value instanceof SequenceNode list && list.getValue().isEmpty());
        int end =
            i + 1 < keys.size()
                ? keys.get(i + 1).getKeyNode().getStartMark().getLine()
                : lines.size();
        while (lines.get(end - 1).matches("\\s*(#.*)?|\\.\\.\\.")) {
          end--;
        }
        String indent = empty ? topIndent + "  " : " ".repeat(value.getStartMark().getColumn());
        return new InsertionPoint(key.getStartMark().getLine(), end, topIndent, indent, empty);
      }
    }
    int end = lines.lastIndexOf("...");
    return new InsertionPoint(-1, end < 0 ? lines.size() : end, topIndent, topIndent + "  ", true);
  }

  private static Optional<PipelineSettings> parse(
      PipelineParser parser, List<String> lines, PipelineFileProblems problems) {
    return YamlDocument.parse(lines, problems)
        .flatMap(root -> parser.read(root, "", problems))
        .filter(read -> !problems.hasProblems());
  }

  public Path file() {
    return file;
  }

  public SourceSettings source() {
    return pipeline.source();
  }

  public PostgresSettings postgres() {
    return pipeline.postgres();
  }

  public boolean snakeCase() {
    return pipeline.tables().get(0).columns().snakeCase();
  }

  public List<TableMapping> tables() {
    return insertion.empty ? List.of() : pipeline.tables();
  }

  /** The tables that the file would have with these lines; empty if they break its layout. */
  public Optional<List<TableMapping>> tablesWith(List<String> entries) {
    List<TableMapping> old = tables();
    return parse(parser, withEntries(lines, entries, ""), new PipelineFileProblems(file))
        .map(PipelineSettings::tables)
        .filter(all -> all.size() > old.size() && all.subList(0, old.size()).equals(old));
  }

  /** Adds the lines to the file, in its own encoding and with its own line ends. */
  public void add(List<String> entries) throws IOException {
    // Written in place to keep links and permissions, and only from the first changed byte, so that
    // a full disk cannot damage the settings above it.
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      PipelineFileText current =
          PipelineFileText.read(file, new PipelineFileProblems(file))
              .filter(now -> now.lines().equals(lines))
              .orElseThrow(() -> new IOException("it was edited meanwhile"));
      String text = current.text();
      String end = text.contains("\r\n") ? "\r\n" : "\n";
      List<String> whole =
          List.of(AFTER_LINE.split(text.endsWith("\n") || text.endsWith("\r") ? text : text + end));
      byte[] before = text.getBytes(current.charset());
      byte[] after = String.join("", withEntries(whole, entries, end)).getBytes(current.charset());
      int same = Arrays.mismatch(before, after);
      // Counted from the end, which skips any byte order mark.
      channel.position(channel.size() - before.length + same);
      Channels.newOutputStream(channel).write(after, same, after.length - same);
    }
  }

  private List<String> withEntries(List<String> original, List<String> entries, String end) {
    List<String> result = new ArrayList<>(original);
    result.addAll(
        insertion.line, entries.stream().map(entry -> insertion.indent + entry + end).toList());
    if (insertion.keyLine < 0) {
      result.addAll(insertion.line, List.of(end, insertion.topIndent + KEY + ":" + end));
    } else if (insertion.empty) {
      result.set(
          insertion.keyLine,
          EMPTY_TABLES.matcher(result.get(insertion.keyLine)).replaceFirst("$1 "));
    }
    return result;
  }
}
