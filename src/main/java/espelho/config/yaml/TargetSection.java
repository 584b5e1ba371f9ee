package espelho.config.yaml;

import espelho.config.TargetSettings;

/** Reads the settings of one type of target. */
public interface TargetSection {
  /** The value of {@code target.type} that selects it, equal to {@link TargetSettings#type}. */
  String type();

  /** Reads the keys under {@code target}. A key that it does not ask for is reported as unknown. */
  TargetSettings read(YamlSection target);

  /** Reports a problem at {@code source.type} if this target cannot be fed from such a source. */
  default void checkSource(String sourceType, YamlValue written) {}

  /** Reports the top-level keys that do not apply to this target. */
  default void checkTopLevelKeys(YamlSection top) {}

  /** Reports the keys of a table mapping that do not apply to this target. */
  default void checkTableKeys(YamlSection table) {}
}
