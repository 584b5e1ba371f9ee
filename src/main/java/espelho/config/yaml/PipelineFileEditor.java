package espelho.config.yaml;

import espelho.config.PipelineSettings;
import espelho.config.PostgresSettings;
import espelho.config.SourceSettings;
import espelho.config.TableMapping;
import espelho.model.Findings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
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
 * A pipeline file that may have no {@code tables} yet. Entries are added to its text, and the rest
 * stays as it was written.
 */
public final class PipelineFileEditor {
  private static final String KEY = "tables";

  /** Stands in for the entries, so that the rest of the file is read by the usual rules. */
  private static final String ANY_TABLE =
      KEY + ": [{source_schema: s, source_table: t, primary_key: k}]";

  private static final Pattern EMPTY_TABLES =
      Pattern.compile("^( *" + KEY + " *:) *(?:\\[ *]|~|null)?");
  private static final Pattern AFTER_LINE = Pattern.compile("(?<=\\n)|(?<=\\r)(?!\\n)");

  /**
   * Where entries go.
   *
   * @param keyLine the index of the line that has the key, or -1
   * @param line the index of the line before which they are put
   */
  private record Place(int keyLine, int line, String indent, boolean empty) {}

  private final PipelineParser parser;
  private final Path file;
  private final List<String> lines;
  private final Place place;
  private final String topIndent;
  private final PipelineSettings pipeline;

  private PipelineFileEditor(
      PipelineParser parser,
      Path file,
      List<String> lines,
      Place place,
      String topIndent,
      PipelineSettings pipeline) {
    this.parser = parser;
    this.file = file;
    this.lines = lines;
    this.place = place;
    this.topIndent = topIndent;
    this.pipeline = pipeline;
  }

  /** Empty if the file has any problem but a lack of tables. */
  public static Optional<PipelineFileEditor> read(
      PipelineParser parser, Path file, Findings findings) {
    FileProblems problems = new FileProblems(file);
    Optional<PipelineFileEditor> draft =
        FileText.lines(file, problems)
            .flatMap(
                lines ->
                    YamlDocument.parse(lines, problems)
                        .flatMap(root -> read(parser, file, lines, root, problems)));
    problems.addTo(findings);
    return problems.hasProblems() ? Optional.empty() : draft;
  }

  private static Optional<PipelineFileEditor> read(
      PipelineParser parser, Path file, List<String> lines, Node root, FileProblems problems) {
    if (!(root instanceof MappingNode top) || top.getFlowStyle() == FlowStyle.FLOW) {
      problems.problem(
          YamlDocument.line(root),
          "the file is not a list of settings.",
          "Write name, source and target each on a line of its own.");
      return Optional.empty();
    }
    String topIndent = " ".repeat(top.getStartMark().getColumn());
    Place place = place(top, lines, topIndent);
    List<String> whole = new ArrayList<>(lines);
    if (place.keyLine < 0) {
      whole.add(place.line, topIndent + ANY_TABLE);
    } else if (place.empty) {
      whole.set(place.keyLine, topIndent + ANY_TABLE);
    }
    return parse(parser, whole, problems)
        .map(pipeline -> new PipelineFileEditor(parser, file, lines, place, topIndent, pipeline));
  }

  private static Place place(MappingNode top, List<String> lines, String topIndent) {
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
        return new Place(
            key.getStartMark().getLine(),
            end,
            empty ? topIndent + "  " : " ".repeat(value.getStartMark().getColumn()),
            empty);
      }
    }
    int end = lines.lastIndexOf("...");
    return new Place(-1, end < 0 ? lines.size() : end, topIndent + "  ", true);
  }

  private static Optional<PipelineSettings> parse(
      PipelineParser parser, List<String> lines, FileProblems problems) {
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

  public PostgresSettings target() {
    return pipeline.target();
  }

  public boolean snakeCase() {
    return pipeline.tables().get(0).columns().snakeCase();
  }

  public List<TableMapping> tables() {
    return place.empty ? List.of() : pipeline.tables();
  }

  /**
   * The tables that the file would have with these lines of entries; empty if they do not fit into
   * its layout.
   */
  public Optional<List<TableMapping>> tablesWith(List<String> entries) {
    return parse(parser, withEntries(lines, entries, ""), new FileProblems(file))
        .map(PipelineSettings::tables)
        .filter(
            all ->
                all.size() > tables().size() && all.subList(0, tables().size()).equals(tables()));
  }

  /** Adds the lines to the file, in its own encoding and with its own line ends. */
  public void add(List<String> entries) throws IOException {
    byte[] before = Files.readAllBytes(file);
    String start = HexFormat.of().formatHex(before, 0, 2);
    Charset charset =
        start.equals("fffe")
            ? StandardCharsets.UTF_16LE
            : start.equals("feff") ? StandardCharsets.UTF_16BE : StandardCharsets.UTF_8;
    if (!FileText.lines(file, new FileProblems(file)).equals(Optional.of(lines))) {
      throw new IOException("it was edited meanwhile");
    }
    String text = new String(before, charset);
    String end = text.contains("\r\n") ? "\r\n" : "\n";
    List<String> whole =
        List.of(AFTER_LINE.split(text.endsWith("\n") || text.endsWith("\r") ? text : text + end));
    byte[] after = String.join("", withEntries(whole, entries, end)).getBytes(charset);
    // In place, so that links and permissions stay; and never from the start, so that a full disk
    // costs no setting above.
    int same = Arrays.mismatch(before, after);
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE).position(same)) {
      for (ByteBuffer rest = ByteBuffer.wrap(after, same, after.length - same);
          rest.hasRemaining(); ) {
        channel.write(rest);
      }
    }
  }

  private List<String> withEntries(List<String> original, List<String> entries, String end) {
    List<String> result = new ArrayList<>(original);
    result.addAll(place.line, entries.stream().map(entry -> place.indent + entry + end).toList());
    if (place.keyLine < 0) {
      result.addAll(place.line, List.of(end, topIndent + KEY + ":" + end));
    } else if (place.empty) {
      result.set(
          place.keyLine, EMPTY_TABLES.matcher(result.get(place.keyLine)).replaceFirst("$1 "));
    }
    return result;
  }
}
