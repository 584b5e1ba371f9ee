package espelho.config.yaml;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** A mapping with fixed keys. If it is missing or malformed, only that is reported. */
public final class YamlSection {
  private final YamlValue owner;
  private final String place;
  private final Map<String, YamlValue> values;
  private final boolean present;
  private final Set<String> known = new LinkedHashSet<>();
  private Predicate<String> tolerated = key -> false;

  /** {@code place} completes "the key belongs ...", as in {@code under target}. */
  YamlSection(YamlValue owner, String place, Map<String, YamlValue> values, boolean present) {
    this.owner = owner;
    this.place = place;
    this.values = values;
    this.present = present;
  }

  public YamlValue optional(String key) {
    known.add(key);
    YamlValue value = values.get(key);
    return value != null ? value : owner.absent(key);
  }

  public YamlValue required(String key) {
    return required(key, "Add it.");
  }

  YamlValue required(String key, String remedy) {
    if (present && !values.containsKey(key)) {
      owner.problems().problem(owner.line(), key + " is missing " + place + ".", remedy);
    }
    return optional(key);
  }

  /** Keeps these keys from being reported as unknown. */
  void ignoreKeys(Predicate<String> keys) {
    tolerated = keys;
  }

  String place() {
    return place;
  }

  Set<String> knownKeys() {
    return known;
  }

  List<YamlValue> unknownKeys() {
    return values.values().stream()
        .filter(value -> !known.contains(value.key()) && !tolerated.test(value.key()))
        .toList();
  }
}
