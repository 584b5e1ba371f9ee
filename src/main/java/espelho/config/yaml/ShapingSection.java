package espelho.config.yaml;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.config.SecretMaskKey;
import espelho.config.SecretText;
import espelho.model.IdentifierNames;
import espelho.model.Mask;
import espelho.model.MaskKey;
import espelho.model.TableShaping;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Reads {@code mask_key}, and each table's {@code masks} and {@code filter}. */
final class ShapingSection {
  private static final int MAX_KEPT_CHARACTERS = 1_000;
  private static final String MASKS = "hash, redact or {keep_last: N}";

  private final boolean hasKeySetting;
  private final @Nullable MaskKey key;
  private final boolean canFilter;

  ShapingSection(YamlValue keySetting, boolean canFilter) {
    this.canFilter = canFilter;
    hasKeySetting = keySetting.isPresent();
    key = ConnectionSection.secret(keySetting).flatMap(it -> key(keySetting, it)).orElse(null);
  }

  private static Optional<MaskKey> key(YamlValue setting, SecretText secret) {
    return secret.resolve().getBytes(UTF_8).length < SecretMaskKey.MIN_BYTES
        ? setting.refuse(
            "has fewer than " + SecretMaskKey.MIN_BYTES + " bytes.",
            "Use a long random secret, such as the output of: openssl rand -hex 32")
        : Optional.of(SecretMaskKey.of(secret));
  }

  TableShaping read(YamlSection table, List<String> primaryKey) {
    Map<String, Mask> masks = new LinkedHashMap<>();
    Set<String> fields = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (YamlValue entry : table.optional("masks").notEmpty().entries().values()) {
      if (!fields.add(entry.key())) {
        entry.problem("is masked twice, since case is ignored.", "Keep one.");
      }
      mask(entry).ifPresent(mask -> masks.put(entry.key(), checked(entry, mask, primaryKey)));
    }
    return new TableShaping(
        masks, masks.containsValue(Mask.HASH) ? key : null, filter(table.optional("filter")));
  }

  private static Optional<Mask> mask(YamlValue entry) {
    if (entry.isMapping()) {
      return entry
          .section("in a mask")
          .required("keep_last")
          .integer(0, MAX_KEPT_CHARACTERS)
          .map(Mask.KeepLast::new);
    }
    Map<String, Mask> named = Map.of("hash", Mask.HASH, "redact", Mask.REDACT);
    return entry.parsed(
        word -> Optional.ofNullable(named.get(word.toLowerCase(Locale.ROOT))), MASKS);
  }

  private Mask checked(YamlValue entry, Mask mask, List<String> primaryKey) {
    if (mask.equals(Mask.HASH) && !hasKeySetting) {
      entry.problem(
          "is hashed, which needs a secret.",
          "Add mask_key: ${env:MASK_KEY} at the top level, with at least %s random bytes."
              .formatted(SecretMaskKey.MIN_BYTES));
    } else if (!mask.equals(Mask.HASH)
        && primaryKey.stream()
            .map(IdentifierNames::unquoted)
            .anyMatch(entry.key()::equalsIgnoreCase)) {
      entry.problem(
          "is part of primary_key, and " + mask + " would give different rows the same key.",
          "Use hash, the only mask for a key.");
    }
    return mask;
  }

  private @Nullable String filter(YamlValue filter) {
    if (filter.isPresent() && !canFilter) {
      filter.problem(
          "cannot be used with a Kafka source: it is a condition that the source's database evaluates.",
          "Filter in the pipeline or connector that writes the topic, or drop messages in a format: custom transform.");
      return null;
    }
    return filter.text().orElse(null);
  }
}
