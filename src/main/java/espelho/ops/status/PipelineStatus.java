package espelho.ops.status;

import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * How a pipeline stands. Whatever is empty could not be learned.
 *
 * @param headroom until the source may purge a change that the target lacks
 * @param notes what the operator should know besides
 */
public record PipelineStatus(
    State state,
    Optional<Instant> lastCommit,
    Optional<Duration> headroom,
    List<Row> tables,
    long openDeadLetters,
    List<String> notes,
    boolean targetUnreachable) {

  /** Whether the job runs, and gets anywhere. */
  public enum State {
    NOT_STARTED,
    RUNNING,
    /** It runs, and changes are not arriving. */
    STALLED,
    STOPPED,
    /** The target, whose locks would tell, cannot be asked. */
    UNKNOWN;

    public String label() {
      return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
  }

  /**
   * One mapped table.
   *
   * @param rows what has been written since its load began; for a query source, by its runs
   * @param lag the age of the oldest change that it lacks; for a query source, of what it holds
   */
  public record Row(
      TableName source, TableName target, String phase, WriteCounts rows, Optional<Duration> lag) {}

  /** That of the table furthest behind, if every table's is known. */
  public Optional<Duration> lag() {
    return tables.stream().anyMatch(table -> table.lag().isEmpty())
        ? Optional.empty()
        : tables.stream().flatMap(table -> table.lag().stream()).max(Comparator.naturalOrder());
  }
}
