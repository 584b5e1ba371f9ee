package espelho.config.yaml;

import static java.util.Objects.requireNonNull;

import espelho.config.SecretText;
import espelho.model.EspelhoException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * The value of one key, which may be absent. A conversion that fails reports a problem and returns
 * an empty result, so that reading continues and finds the other problems.
 */
public final class YamlValue {
  private static final Pattern ODD_SPACE = Pattern.compile(YamlDocument.ODD_SPACE);
  private static final Pattern SMART_QUOTE = Pattern.compile("^[“”„‘’]");
  private static final Pattern WHOLE_NUMBER = Pattern.compile("\\+?\\d[\\d_]{0,17}");

  private final YamlReader reader;
  private final String key;
  private final int line;
  private final @Nullable Node node;

  YamlValue(YamlReader reader, String key, int line, @Nullable Node node) {
    this.reader = reader;
    this.key = key;
    this.line = line;
    this.node = node;
  }

  YamlValue absent(String childKey) {
    return new YamlValue(reader, childKey, line, null);
  }

  public String key() {
    return key;
  }

  int line() {
    return line;
  }

  PipelineFileProblems problems() {
    return reader.problems;
  }

  public boolean isPresent() {
    return node != null;
  }

  boolean isMapping() {
    return node instanceof MappingNode;
  }

  /** Reports a problem. {@code what} follows the key's name, as in "is empty." */
  public void problem(String what, String remedy) {
    problems().problem(line, key + " " + what, remedy);
  }

  void warning(String what, String remedy) {
    problems().warning(line, key + " " + what, remedy);
  }

  public <T> Optional<T> refuse(String what, String remedy) {
    problem(what, remedy);
    return Optional.empty();
  }

  /** The text with its secret references unresolved. They are checked to be resolvable. */
  public Optional<SecretText> secretText() {
    return written().map(SecretText::new).filter(setting -> resolve(setting).isPresent());
  }

  /** Text that is not empty, with its references resolved. */
  public Optional<String> text() {
    Optional<String> text =
        written().map(SecretText::new).flatMap(this::resolve).map(String::strip);
    return text.equals(Optional.of("")) ? refuse("is empty.", "Give it a value.") : text;
  }

  /** The text as converted by a parser. If that fails, the remedy is to give {@code expected}. */
  public <T> Optional<T> parsed(Function<String, Optional<T>> parser, String expected) {
    Supplier<Optional<T>> invalid = () -> refuse("is not valid.", "Give " + expected + ".");
    return text().flatMap(text -> parser.apply(text).or(invalid));
  }

  public Optional<String> matching(Pattern form, String expected) {
    return parsed(text -> Optional.of(text).filter(form.asMatchPredicate()), expected);
  }

  public Optional<Integer> integer(int min, int max) {
    return parsed(
        text ->
            Optional.of(text)
                .filter(WHOLE_NUMBER.asMatchPredicate())
                .map(digits -> Long.parseLong(digits.replace("_", "")))
                .filter(number -> number >= min && number <= max)
                .map(Long::intValue),
        "a whole number from " + min + " to " + max);
  }

  /** One of these words, in any case. */
  public Optional<String> choice(String... words) {
    return parsed(
        text -> Stream.of(words).filter(text::equalsIgnoreCase).findFirst(),
        (words.length > 1 ? "one of " : "") + String.join(", ", words));
  }

  /** One of these constants, written as its name in any case. */
  public <E extends Enum<E>> Optional<E> choice(List<E> constants) {
    List<String> words =
        constants.stream().map(value -> value.name().toLowerCase(Locale.ROOT)).toList();
    return choice(words.toArray(String[]::new)).map(word -> constants.get(words.indexOf(word)));
  }

  /** Whether the value is {@code chosen}. It must be absent, or one of these two words. */
  public boolean choosesOver(String standard, String chosen) {
    return choice(standard, chosen).filter(chosen::equals).isPresent();
  }

  public Optional<Boolean> flag() {
    return parsed(
        text ->
            switch (text.toLowerCase(Locale.ROOT)) {
              case "true", "yes", "on" -> Optional.of(true);
              case "false", "no", "off" -> Optional.of(false);
              default -> Optional.empty();
            },
        "true or false");
  }

  /** A list, or text with commas; no name is empty or repeated. */
  public List<String> names() {
    List<String> names =
        node instanceof ScalarNode && !isNull()
            ? text().stream()
                .flatMap(text -> Stream.of(text.split(",", -1)))
                .map(String::strip)
                .toList()
            : items().stream().flatMap(item -> item.text().stream()).toList();
    if (names.contains("")) {
      problem("has a comma with no name beside it.", "Remove the comma.");
    } else if (Set.copyOf(names).size() < names.size()) {
      problem("has the same name twice.", "Keep one.");
    }
    return names.stream().filter(name -> !name.isEmpty()).toList();
  }

  /** At least one name, each of this form. */
  public List<String> namesMatching(Pattern form, String remedy) {
    List<String> names = notEmpty().names();
    if (!names.stream().allMatch(form.asMatchPredicate())) {
      problem("has an entry that is not valid.", remedy);
    }
    return names;
  }

  /** Reports a problem if the key is present and its value is null or an empty list. */
  public YamlValue notEmpty() {
    if (isNull() || (node instanceof SequenceNode list && list.getValue().isEmpty())) {
      problem("is empty.", "Give it at least one entry.");
    }
    return this;
  }

  public List<YamlValue> items() {
    if (node instanceof SequenceNode list) {
      return list.getValue().stream()
          .map(item -> new YamlValue(reader, "an entry of " + key, YamlDocument.line(item), item))
          .toList();
    }
    if (isPresent() && !isNull()) {
      problem("is not a list.", "Begin each entry with a dash and a space.");
    }
    return List.of();
  }

  /** A mapping whose keys the user chooses, with those of its values that {@code read} accepts. */
  public <T> Map<String, T> entries(Function<YamlValue, Optional<T>> read) {
    Map<String, T> values = new LinkedHashMap<>();
    entries().forEach((name, value) -> read.apply(value).ifPresent(it -> values.put(name, it)));
    return values;
  }

  /** A mapping whose keys the user chooses. */
  public Map<String, YamlValue> entries() {
    Map<String, YamlValue> entries = new LinkedHashMap<>();
    if (node instanceof MappingNode mapping) {
      for (NodeTuple entry : reader.entries(mapping).values()) {
        ScalarNode name = (ScalarNode) entry.getKeyNode();
        int keyLine = YamlDocument.line(name);
        if (hasOrdinaryCharacters(name, keyLine)) {
          entries.put(
              name.getValue(),
              new YamlValue(reader, name.getValue(), keyLine, entry.getValueNode()));
        }
      }
    } else if (isPresent() && !isNull()) {
      problem("is not a group of settings.", "Write each on a line of its own, as key: value.");
    }
    return entries;
  }

  /** A mapping with fixed keys: any that no reader asks for is reported as unknown. */
  public YamlSection section(String place) {
    if (isNull()) {
      problem("is empty.", "Indent its settings below it.");
    }
    return reader.register(new YamlSection(this, place, entries(), node instanceof MappingNode));
  }

  private boolean isNull() {
    return node != null && node.getTag().equals(Tag.NULL);
  }

  private Optional<String> written() {
    if (node == null) {
      return Optional.empty();
    } else if (!(node instanceof ScalarNode scalar)) {
      return refuse("takes a single value.", "Quote one that begins with { or [.");
    } else if (isNull()) {
      return refuse(
          "has no value.", "Give it one, in quotes if it is null or ~, or remove the key.");
    } else if (!scalar.getTag().startsWith(Tag.PREFIX)) {
      return refuse("begins with !, which YAML takes for a tag.", "Put the value in quotes.");
    } else {
      return Optional.of(scalar.getValue()).filter(text -> hasOrdinaryCharacters(scalar, line));
    }
  }

  /** Reports typographic quotes and invisible spaces in an unquoted scalar. */
  private boolean hasOrdinaryCharacters(ScalarNode scalar, int scalarLine) {
    if (scalar.isPlain() && SMART_QUOTE.matcher(scalar.getValue()).find()) {
      problems()
          .problem(scalarLine, "there are typographic quotes.", "Retype them as straight quotes.");
      return false;
    }
    if (scalar.isPlain() && ODD_SPACE.matcher(scalar.getValue()).find()) {
      YamlDocument.reportOddSpace(scalarLine, problems());
      return false;
    }
    return true;
  }

  private Optional<String> resolve(SecretText setting) {
    if (setting.hasMalformedReference()) {
      return refuse(
          "has a reference that is neither ${env:NAME} nor ${file:PATH}.",
          "Write it in one of those forms; if it is meant literally, move the value to a variable"
              + " or a file.");
    }
    try {
      return Optional.of(setting.resolve());
    } catch (EspelhoException e) {
      return refuse("cannot be resolved.", requireNonNull(e.getMessage()));
    }
  }
}
