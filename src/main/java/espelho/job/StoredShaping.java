package espelho.job;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.config.TableMapping;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.model.TableShaping;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Stores in the marker the masks, the key's fingerprint and the filter that each table was loaded
 * with. They are entries of the source's identity map, so their format is fixed. A table without
 * one has no entry, as in the markers of earlier releases.
 */
public final class StoredShaping {
  private enum Setting {
    MASKS("masks", TableShaping::describeMasks),
    KEY("mask_key", TableShaping::keyFingerprint),
    FILTER("filter", shaping -> Objects.requireNonNullElse(shaping.filter(), ""));

    private final String key;

    @SuppressWarnings("ImmutableEnumChecker") // These functions have no state.
    private final Function<TableShaping, String> value;

    Setting(String key, Function<TableShaping, String> value) {
      this.key = key;
      this.value = value;
    }

    String nameFor(TableName table) {
      return key + " of " + table.urlEncoded();
    }
  }

  private StoredShaping() {}

  static boolean isFact(String name) {
    return Stream.of(Setting.values()).anyMatch(setting -> name.startsWith(setting.key + " of "));
  }

  static Map<String, String> facts(List<TableMapping> tables) {
    Map<String, String> facts = new TreeMap<>();
    for (TableMapping table : tables) {
      for (Setting setting : Setting.values()) {
        facts.put(setting.nameFor(table.source()), setting.value.apply(table.shaping()));
      }
    }
    facts.values().removeIf(String::isEmpty);
    return facts;
  }

  /**
   * Reports each table whose shaping has changed without a new load. No trust lifts this, since the
   * old rows would show what the new settings hide, or never match the new ones.
   */
  public static void check(
      List<TableMapping> tables, @Nullable ReplicaState replica, CheckFindings findings) {
    if (replica == null) {
      return;
    }
    for (TableMapping table : tables) {
      MarkerTableEntry known = replica.tables().get(table.source());
      if (known != null && known.loadSuffix().equals(table.load().suffix())) {
        Stream.of(Setting.values())
            .filter(setting -> hasChanged(setting, table, replica))
            .findFirst()
            .ifPresent(
                setting ->
                    findings.problem(
                        "The setting %s has changed since %s was loaded, so its old and new rows would disagree."
                            .formatted(setting.key, table.source()),
                        "Put the setting back, or change the table's load_suffix to load it again."));
      }
    }
  }

  private static boolean hasChanged(Setting setting, TableMapping table, ReplicaState replica) {
    String loadedWith = replica.sourceIdentity().getOrDefault(setting.nameFor(table.source()), "");
    return !loadedWith.equals(setting.value.apply(table.shaping()));
  }
}
