package espelho.ops.status;

import static java.util.Objects.requireNonNull;

import espelho.config.PipelineSettings;
import espelho.model.TableName;
import espelho.ops.status.PipelineStatus.Row;
import espelho.ops.status.PipelineStatus.State;
import espelho.refresh.RefreshLease;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Joins the status of a pipeline's streamed tables with that of its queried ones. */
public final class MixedStatus {
  /** Beyond two intervals, which allows for a refresh that takes as long as one. */
  private static final Duration OVERDUE_MARGIN = Duration.ofMinutes(1);

  private MixedStatus() {}

  /** {@code stream} is empty if every table is queried. */
  public static PipelineStatus of(
      PipelineSettings pipeline, Optional<PipelineStatus> stream, Instant now) {
    PipelineStatus queries = QueryStatus.of(pipeline.queried().orElseThrow(), now);
    List<PipelineStatus> parts = Stream.concat(stream.stream(), Stream.of(queries)).toList();
    State state =
        stream.map(PipelineStatus::state).orElseGet(() -> stateWithoutStream(pipeline, queries));
    Set<String> notes = new LinkedHashSet<>();
    parts.forEach(part -> notes.addAll(part.notes()));
    if (state == State.RUNNING || state == State.STALLED) {
      queries.tables().stream()
          .filter(row -> isOverdue(row, pipeline))
          .forEach(
              row ->
                  notes.add(
                      "OVERDUE. %s has missed its last refresh. If no failure is shown here, see the job's log, and look for a long refresh of another table."
                          .formatted(row.source())));
    }
    List<TableName> order = pipeline.sourceTables();
    return new PipelineStatus(
        state,
        parts.stream().flatMap(part -> part.lastCommit().stream()).max(Instant::compareTo),
        stream.flatMap(PipelineStatus::headroom),
        parts.stream()
            .flatMap(part -> part.tables().stream())
            .sorted(Comparator.comparing(row -> order.indexOf(row.source())))
            .toList(),
        stream.map(PipelineStatus::openDeadLetters).orElse(0L),
        List.copyOf(notes),
        parts.stream().anyMatch(PipelineStatus::targetUnreachable));
  }

  private static State stateWithoutStream(PipelineSettings pipeline, PipelineStatus queries) {
    return !queries.targetUnreachable() && RefreshLease.holder(pipeline).isPresent()
        ? State.RUNNING
        : queries.state();
  }

  private static boolean isOverdue(Row row, PipelineSettings pipeline) {
    Duration every = requireNonNull(pipeline.mapping(row.source()).extraction()).every();
    return row.lag()
        .filter(lag -> lag.compareTo(every.multipliedBy(2).plus(OVERDUE_MARGIN)) > 0)
        .isPresent();
  }
}
