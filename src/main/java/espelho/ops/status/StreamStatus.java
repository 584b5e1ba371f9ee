package espelho.ops.status;

import espelho.commit.store.MarkerStore;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import espelho.ops.InspectedPipeline;
import espelho.ops.status.PipelineStatus.Row;
import espelho.ops.status.PipelineStatus.State;
import espelho.progress.ProgressFormat;
import espelho.source.ChangeSource;
import espelho.source.SourceBacklog;
import espelho.source.TablePosition;
import espelho.source.UncapturedColumn;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Works out a change stream's status from its marker, its target and its source's backlog. */
public final class StreamStatus {
  /** A job is stalled if changes are waiting and it commits nothing for so many flush intervals. */
  private static final int FLUSHES_BEFORE_STALL = 6;

  private static final String LOST = "position lost";

  private final PipelineSettings pipeline;
  private final ChangeSource source;
  private final TargetStatus target;
  private final List<String> notes;
  private final Instant now;
  private final Map<TableName, List<UncapturedColumn>> uncaptured = new TreeMap<>();

  public StreamStatus(
      PipelineSettings pipeline, ChangeSource source, TargetStatus target, Instant now) {
    this.pipeline = pipeline;
    this.source = source;
    this.target = target;
    this.now = now;
    notes = new ArrayList<>(target.notes());
  }

  /** Changes nothing, and reports what it can if the source does not answer. */
  public PipelineStatus read(MarkerStore markers) {
    State state = target.state();
    ReplicaState replica =
        markers.read().flatMap(marker -> marker.replicaOf(pipeline.suffix())).orElse(null);
    if (replica == null) {
      notes.add(InspectedPipeline.noMarker(pipeline).toString());
      readUncapturedColumns();
      return new PipelineStatus(
          state == State.STOPPED ? State.NOT_STARTED : state,
          Optional.empty(),
          Optional.empty(),
          pipeline.tables().stream().map(table -> row(table, null, Optional.empty())).toList(),
          0,
          notes,
          target.isUnreachable());
    }
    Optional<SourceBacklog> backlog = target.matchesMarker() ? backlog(replica) : Optional.empty();
    // A source that has just failed to answer is not waited for again.
    if (backlog.isPresent() || !target.matchesMarker()) {
      readUncapturedColumns();
    }
    Optional<Instant> lastCommit =
        Optional.of(replica.stats().committedAtMillis())
            .filter(millis -> millis > 0)
            .map(Instant::ofEpochMilli);
    List<Row> rows = pipeline.tables().stream().map(table -> row(table, replica, backlog)).toList();
    Optional<String> stall = stall(replica, backlog, lastCommit, state);
    stall.ifPresent(notes::add);
    backlog.flatMap(SourceBacklog::caveat).ifPresent(notes::add);
    List<Row> lost = rows.stream().filter(row -> row.phase().equals(LOST)).toList();
    if (!lost.isEmpty()) {
      notes.add(
          "The source has purged changes, was restored, or had a table replaced or switched, so the job cannot carry on: "
              + SqlNames.join(lost, ", ", row -> row.source().toString())
              + ". Run check for the remedy.");
    }
    for (MarkerTableEntry table : replica.tables().values()) {
      if (table.displacedRows() > 0) {
        notes.add(
            "INCOMPLETE. Rows of %s are missing because other source rows have the same primary_key: %d. If no later change parts them, correct primary_key, and give the table a new load_suffix."
                .formatted(table.target(), table.displacedRows()));
      }
      if (table.blockedRows() > table.displacedRows()) {
        notes.add(
            "INCOMPLETE. Rows of %s wait for a unique value that another row holds: %d. If no later change frees it, the job rejects them."
                .formatted(table.target(), table.blockedRows() - table.displacedRows()));
      }
    }
    long openDeadLetters = target.openDeadLetters(replica);
    if (openDeadLetters > 0) {
      String open = DeadLetterAdmin.describeOpen(openDeadLetters);
      notes.add("INCOMPLETE. " + open + " Run dead-letters to see them.");
    }
    return new PipelineStatus(
        state == State.RUNNING && stall.isPresent() ? State.STALLED : state,
        lastCommit,
        lost.isEmpty()
            ? backlog.flatMap(SourceBacklog::headroom).map(StreamStatus::notNegative)
            : Optional.of(Duration.ZERO),
        rows,
        openDeadLetters,
        notes,
        target.isUnreachable());
  }

  private Optional<SourceBacklog> backlog(ReplicaState replica) {
    Map<TableName, TablePosition> tables = new LinkedHashMap<>();
    for (TableName name : pipeline.sourceTables()) {
      MarkerTableEntry table = replica.tables().get(name);
      tables.put(
          name,
          new TablePosition(
              replica.appliedTo(name), table == null ? Set.of() : table.topicsNotAwaited()));
    }
    try {
      return Optional.of(
          source.backlogByTable(tables, replica.appliedToAll(), replica.sourceIdentity()));
    } catch (EspelhoException e) {
      notes.add("The lag is not known. " + e.getMessage());
      return Optional.empty();
    }
  }

  private void readUncapturedColumns() {
    try {
      uncaptured.putAll(
          source.uncapturedColumns(pipeline.tables().stream().map(target::bindingOf).toList()));
    } catch (EspelhoException e) {
      notes.add("Whether every column is captured is not known. " + e.getMessage());
    }
    uncaptured.values().stream()
        .flatMap(List::stream)
        .forEach(it -> notes.add(it.finding().toString()));
  }

  private Optional<String> stall(
      ReplicaState replica,
      Optional<SourceBacklog> backlog,
      Optional<Instant> lastCommit,
      State state) {
    if (backlog.filter(SourceBacklog::stalled).isPresent()) {
      return backlog.flatMap(SourceBacklog::stall).map(why -> "The lag is not known. " + why);
    } else if (state != State.RUNNING) {
      return Optional.empty();
    } else if (replica.stats().sourceStalled()) {
      return Optional.of("The job reports that it cannot read its source. See its log.");
    }
    Duration stallAfter = pipeline.postgres().flushInterval().multipliedBy(FLUSHES_BEFORE_STALL);
    boolean overdue =
        backlog.isEmpty()
            || backlog.get().waiting().values().stream()
                .anyMatch(age -> age.compareTo(stallAfter) > 0);
    String message =
        "The job has committed nothing for over %s s. See its log, and look for a lock on the target's tables.";
    return lastCommit
        .filter(time -> overdue && time.plus(stallAfter).isBefore(now))
        .map(time -> message.formatted(stallAfter.toSeconds()));
  }

  private Row row(
      TableMapping table, @Nullable ReplicaState replica, Optional<SourceBacklog> backlog) {
    TableName name = table.source();
    MarkerTableEntry progress = replica == null ? null : replica.tables().get(name);
    if (replica == null
        || progress == null
        || !progress.loadSuffix().equals(table.load().suffix())
        || !target.isMappedTo(table, progress.target())) {
      String phase = TablePhase.WAITING.label();
      return row(table, phase, WriteCounts.NOTHING, Optional.empty());
    }
    Optional<SourceBacklog> streaming =
        backlog.filter(any -> progress.load().phase() == TablePhase.STREAMING);
    boolean lost = streaming.filter(it -> it.lost().contains(name)).isPresent();
    boolean live = progress.stage() == MarkerTableEntry.Stage.LIVE && progress.blocked().isEmpty();
    // While capture is stalled, an uncaptured change may be waiting, so the lag is unknown.
    Optional<Duration> lag =
        streaming
            .filter(it -> live && !lost && !it.stalled())
            .map(it -> notNegative(it.waiting().getOrDefault(name, Duration.ZERO)));
    return row(
        table, lost ? LOST : ProgressFormat.phaseName(replica, progress), progress.written(), lag);
  }

  private Row row(TableMapping table, String phase, WriteCounts rows, Optional<Duration> lag) {
    Optional<List<String>> columns =
        Optional.ofNullable(uncaptured.get(table.source()))
            .map(found -> found.stream().map(UncapturedColumn::name).toList());
    return new Row(
        table.source(), target.tableOf(table), phase, rows, lag, columns, Optional.of(0L));
  }

  /** Clock skew between machines can make a duration negative. */
  private static Duration notNegative(Duration length) {
    return length.isNegative() ? Duration.ZERO : length;
  }
}
