package espelho.ops.status;

import espelho.commit.store.Marker;
import espelho.commit.store.StateStore;
import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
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
    List<String> notes) {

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

  /** It changes nothing, and says what it can if the source or the target does not answer. */
  public static PipelineStatus of(
      PipelineSettings pipeline, StateStore store, String stateDir, Instant now) {
    Map<TableName, TableName> targets = new LinkedHashMap<>();
    pipeline.tables().forEach(table -> targets.put(table.source(), table.target()));
    if (pipeline.publishes()) {
      List<String> notes =
          new ArrayList<>(
              List.of("A topic has no locks that tell whether the job runs. Go by the lag."));
      return new StreamStatus(pipeline, Map.of(), notes, now)
          .of(store.markers(), State.UNKNOWN, true);
    }
    // Before the target is looked at, so that no commit between the two can look like a lost one.
    Marker marker =
        pipeline.source() instanceof QuerySourceSettings
            ? null
            : store.markers().read().orElse(null);
    Findings findings = new Findings();
    PostgresTargetCheck.Result target =
        PostgresTargetCheck.run(pipeline.target(), pipeline.tables(), findings);
    List<String> notes =
        new ArrayList<>(findings.problems().stream().map(Findings.Finding::toString).toList());
    State state =
        target.server() == null
            ? State.UNKNOWN
            : target.lockHolder().isPresent() ? State.RUNNING : State.STOPPED;
    Map<TableName, TableName> found = new LinkedHashMap<>();
    target.bindings().forEach(table -> found.put(table.source(), table.target()));
    targets.putAll(found);
    if (pipeline.source() instanceof QuerySourceSettings) {
      return QueryStatus.of(pipeline, targets, state, notes, now);
    }
    boolean inPlace =
        state == State.UNKNOWN
            || ResumeForecast.describe(pipeline, target, store, stateDir, marker, notes);
    return new StreamStatus(pipeline, found, notes, now).of(store.markers(), state, inPlace);
  }

  /** That of the table furthest behind, if every table's is known. */
  public Optional<Duration> lag() {
    return tables.stream().anyMatch(table -> table.lag().isEmpty())
        ? Optional.empty()
        : tables.stream().flatMap(table -> table.lag().stream()).max(Comparator.naturalOrder());
  }
}
