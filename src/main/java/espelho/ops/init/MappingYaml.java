package espelho.ops.init;

import espelho.config.TableMapping;
import espelho.connector.postgres.session.SqlNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Formats mappings as YAML entries of {@code tables}. */
final class MappingYaml {
  private static final Pattern PLAIN =
      Pattern.compile("(?!(?i:null|true|false|yes|no|on|off)$)[\\p{L}_][\\p{L}\\p{N}_.]*");

  /** The file strips blanks, and gives a leading quote and a dollar before a brace a meaning. */
  private static final Pattern UNWRITABLE = Pattern.compile("^[\\s\"]|\\s$|\\$\\{|^$");

  private MappingYaml() {}

  static boolean canHold(String name) {
    return !UNWRITABLE.matcher(name).find();
  }

  /**
   * Entries that are read by query get {@code full_refresh}: without a watermark every row is read
   * anyway, and that mode also replicates deletes.
   */
  static List<String> of(List<ProposedTable> tables, boolean querySource) {
    List<String> lines = new ArrayList<>();
    for (ProposedTable table : tables) {
      TableMapping mapping = table.mapping();
      lines.add("- source_schema: " + scalar(mapping.source().schema()));
      lines.add("  source_table: " + scalar(mapping.source().name()));
      if (!mapping.primaryKey().isEmpty()) {
        lines.add("  primary_key: " + list(mapping.primaryKey()));
      }
      String target = part(mapping.target().schema()) + "." + part(mapping.target().name());
      lines.add("  target_table: " + scalar(target));
      Map<String, String> renames = mapping.columns().renames();
      if (!renames.isEmpty()) {
        lines.add("  columns:");
        renames.forEach(
            (field, column) -> lines.add("    " + scalar(field) + ": " + scalar(column)));
      }
      if (!mapping.columns().excluded().isEmpty()) {
        lines.add("  exclude_columns: " + list(mapping.columns().excluded()));
      }
      boolean hasReason = !table.reason().isEmpty();
      if (hasReason) {
        lines.add(
            "  # "
                + (querySource ? "No primary_key: " : "Not captured: ")
                + escaped(table.reason())
                + ".");
      }
      if (hasReason && !querySource) {
        lines.add("  read: query");
      }
      if (hasReason || querySource) {
        lines.add("  mode: full_refresh");
      }
      if (hasReason) {
        // Such tables are often queues, and a captured table would be emptied too.
        lines.add("  allow_empty: true");
      }
    }
    return lines;
  }

  private static String part(String name) {
    boolean quoted = name.startsWith("\"");
    return !quoted && (name.contains(".") || name.contains("\"")) ? SqlNames.quote(name) : name;
  }

  private static String list(List<String> names) {
    return "[" + SqlNames.join(names, ", ", MappingYaml::scalar) + "]";
  }

  private static String scalar(String text) {
    return PLAIN.matcher(text).matches() ? text : "\"" + escaped(text) + "\"";
  }

  private static String escaped(String text) {
    return text.chars().mapToObj(MappingYaml::escape).collect(Collectors.joining());
  }

  private static String escape(int c) {
    if (c == '"' || c == '\\') {
      return "\\" + (char) c;
    }
    boolean invisible =
        Character.isISOControl(c)
            || Character.isSpaceChar(c)
            || Character.getType(c) == Character.FORMAT;
    return invisible && c != ' ' ? String.format("\\u%04x", c) : String.valueOf((char) c);
  }
}
