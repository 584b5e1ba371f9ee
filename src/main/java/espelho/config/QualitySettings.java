package espelho.config;

import espelho.config.yaml.YamlSection;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A table's {@code quality} rules. Names are those of the target's columns.
 *
 * @param expressions SQL for PostgreSQL; a row fails where one is false
 */
public record QualitySettings(
    List<String> notNull,
    List<String> uniqueKey,
    Map<String, List<String>> acceptedValues,
    int minRows,
    Map<String, BigDecimal> maxNullRatio,
    List<String> expressions,
    OnFail onFail)
    implements Serializable {

  /** What a broken rule does to a run. */
  public enum OnFail {
    FAIL,
    WARN,
    QUARANTINE
  }

  public static QualitySettings read(YamlSection quality) {
    Map<String, List<String>> accepted = new LinkedHashMap<>();
    quality
        .optional("accepted_values")
        .entries()
        .forEach(
            (column, values) ->
                accepted.put(
                    column,
                    values.notEmpty().items().stream()
                        .flatMap(item -> item.setting().stream())
                        .map(SecretText::resolve)
                        .toList()));
    Map<String, BigDecimal> ratios = new LinkedHashMap<>();
    quality
        .optional("max_null_ratio")
        .entries()
        .forEach(
            (column, ratio) ->
                ratio
                    .matching(
                        Pattern.compile("0?\\.\\d{1,9}|0|1(\\.0{1,9})?"),
                        "a number from 0 to 1, such as 0.05")
                    .ifPresent(text -> ratios.put(column, new BigDecimal(text))));
    return new QualitySettings(
        quality.optional("not_null").names(),
        quality.optional("unique_key").names(),
        Collections.unmodifiableMap(accepted),
        quality.optional("min_rows").integer(0, Integer.MAX_VALUE).orElse(0),
        Collections.unmodifiableMap(ratios),
        quality.optional("expressions").items().stream()
            .flatMap(item -> item.text().stream())
            .toList(),
        OnFail.valueOf(
            quality
                .optional("on_fail")
                .choice("fail", "warn", "quarantine")
                .orElse("fail")
                .toUpperCase(Locale.ROOT)));
  }

  /** Every column that a rule other than an expression names. */
  public List<String> columns() {
    return Stream.of(notNull, uniqueKey, acceptedValues.keySet(), maxNullRatio.keySet())
        .flatMap(Collection::stream)
        .distinct()
        .toList();
  }
}
