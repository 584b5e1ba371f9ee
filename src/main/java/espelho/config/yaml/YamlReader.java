package espelho.config.yaml;

import espelho.config.SpellingSuggestion;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.yaml.snakeyaml.DumperOptions.FlowStyle;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * The state of one reading of a file: its problems, merged mappings and sections. A key is known
 * because a reader asked for it, so a new setting is declared only where it is read.
 */
final class YamlReader {
  private static final int MAX_MERGE_DEPTH = 50;

  final PipelineFileProblems problems;
  private final List<YamlSection> sections = new ArrayList<>();
  private final IdentityHashMap<Node, Map<String, NodeTuple>> merged = new IdentityHashMap<>();

  YamlReader(PipelineFileProblems problems) {
    this.problems = problems;
  }

  YamlSection register(YamlSection section) {
    sections.add(section);
    return section;
  }

  /** A mapping's entries by key, including those merged in with {@code <<}. */
  Map<String, NodeTuple> entries(MappingNode mapping) {
    return entries(mapping, 0);
  }

  private Map<String, NodeTuple> entries(MappingNode mapping, int depth) {
    Map<String, NodeTuple> known = merged.get(mapping);
    if (known != null) {
      return known;
    }
    Map<String, NodeTuple> entries = new LinkedHashMap<>();
    for (NodeTuple entry : mapping.getValue()) {
      add(mapping, entry, entries);
    }
    NodeTuple merge = entries.remove("<<");
    merged.put(mapping, entries);
    if (merge != null) {
      Node from = merge.getValueNode();
      for (Node base : from instanceof SequenceNode list ? list.getValue() : List.of(from)) {
        if (base instanceof MappingNode settings && depth < MAX_MERGE_DEPTH) {
          entries(settings, depth + 1).forEach(entries::putIfAbsent);
        } else {
          problems.problem(
              YamlDocument.line(merge.getKeyNode()),
              "<< takes an alias of a group of settings, at most " + MAX_MERGE_DEPTH + " deep.",
              "Write it as <<: *name.");
        }
      }
    }
    return entries;
  }

  private void add(MappingNode mapping, NodeTuple entry, Map<String, NodeTuple> entries) {
    int line = YamlDocument.line(entry.getKeyNode());
    if (!(entry.getKeyNode() instanceof ScalarNode key)) {
      problems.problem(line, "a key is not a word.", "Quote a value that begins with { or [.");
    } else if (mapping.getFlowStyle() == FlowStyle.FLOW && isBlank(entry.getValueNode())) {
      // The key is not named, since it may be the rest of a password that contains a comma.
      problems.problem(
          line,
          "inside braces there is a key without a value.",
          "Put a space after each colon, and quote any value that has a comma.");
    } else if (entries.containsKey(key.getValue())) {
      problems.problem(line, key.getValue() + " is given twice.", "Keep one.");
    } else {
      entries.put(key.getValue(), entry);
    }
  }

  private static boolean isBlank(Node node) {
    return node instanceof ScalarNode scalar
        && scalar.getTag().equals(Tag.NULL)
        && scalar.getValue().isEmpty();
  }

  /** Call it last, when every section has been read and its keys are known. */
  void reportUnknownKeys() {
    Map<String, Set<String>> placesOf = new LinkedHashMap<>();
    for (YamlSection section : sections) {
      for (String key : section.knownKeys()) {
        placesOf.computeIfAbsent(key, any -> new LinkedHashSet<>()).add(section.place());
      }
    }
    for (YamlSection section : sections) {
      for (YamlValue unknown : section.unknownKeys()) {
        String nearest = SpellingSuggestion.nearest(unknown.key(), section.knownKeys());
        String remedy = "The nearest known key is " + nearest + ".";
        String anywhere = SpellingSuggestion.nearest(unknown.key(), placesOf.keySet());
        if (!section.knownKeys().contains(anywhere)
            && SpellingSuggestion.isClose(unknown.key(), anywhere)) {
          String places = String.join(" or ", placesOf.getOrDefault(anywhere, Set.of()));
          remedy += " If you mean " + anywhere + ", it belongs " + places + ".";
        }
        problems.problem(
            unknown.line(), unknown.key() + " is not a known key " + section.place() + ".", remedy);
      }
    }
  }
}
