package espelho.config;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.List;
import java.util.Map;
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

  /** Every column that a rule other than an expression names. */
  public List<String> columns() {
    return Stream.of(notNull, uniqueKey, acceptedValues.keySet(), maxNullRatio.keySet())
        .flatMap(Collection::stream)
        .distinct()
        .toList();
  }
}
