package espelho.ops.status;

import espelho.commit.store.MarkerStore;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.commit.store.TableProgress;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.model.EspelhoException;
import espelho.model.NameMatching;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import espelho.ops.InspectedPipeline;
import espelho.source.SourceBacklog;
import espelho.source.kafka.KafkaChangeSource;
import espelho.source.sqlserver.SqlServerChangeSource;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A change stream's status: its marker, held against what the source has now. */
final class StreamStatus {
  /** A job that has changes waiting and commits nothing for so many flush intervals is stuck. */
  private static final int PATIENT_FLUSHES = 6;

  private static final String LOST = "position lost";

  private final PipelineSettings pipeline;
  private final Map<TableName, TableName> targets;
  private final List<String> notes;
  private final Instant now;

  /** The {@code targets} are those that were found in the catalogue, as it spells them. */
  StreamStatus(
      PipelineSettings pipeline,
      Map<TableName, TableName> targets,
      List<String> notes,
      Instant now) {
    this.pipeline = pipeline;
    this.targets = targets;
    this.notes = notes;
    this.now = now;
  }

  /** No lag can be told for a target that is not {@code inPlace}, where the marker has it. */
  PipelineStatus of(MarkerStore markers, PipelineStatus.State locks, boolean inPlace) {
    ReplicaState replica =
        markers.read().flatMap(marker -> marker.replicaOf(pipeline.suffix())).orElse(null);
    if (replica == null) {
      notes.add(InspectedPipeline.noRecord(pipeline).toString());
      return new PipelineStatus(
          locks == PipelineStatus.State.STOPPED ? PipelineStatus.State.NOT_STARTED : locks,
          Optional.empty(),
          Optional.empty(),
          pipeline.tables().stream().map(table -> row(table, null, Optional.empty())).toList(),
          0,
          notes);
    }
    Optional<SourceBacklog> backlog = inPlace ? backlog(replica) : Optional.empty();
    Optional<Instant> lastCommit =
        Optional.of(replica.pace().committedAtMillis())
            .filter(millis -> millis > 0)
            .map(Instant::ofEpochMilli);
    List<PipelineStatus.Row> rows =
        pipeline.tables().stream()
            .map(table -> row(table, replica.tables().get(table.source()), backlog))
            .toList();
    Optional<String> stall = stall(replica, backlog, lastCommit, locks);
    stall.ifPresent(notes::add);
    List<String> lost =
        rows.stream()
            .filter(row -> row.phase().equals(LOST))
            .map(row -> row.source().toString())
            .toList();
    if (!lost.isEmpty()) {
      notes.add(
          "The source has purged changes, was restored or had a table replaced, so the job cannot carry on: "
              + String.join(", ", lost)
              + ". Run check for the remedy.");
    }
    replica
        .tables()
        .forEach(
            (source, table) -> {
              if (table.blockedRows() > 0) {
                notes.add(
                    "INCOMPLETE. Rows of %s wait for a unique value that another row holds: %d. If no later change frees it, the job rejects them."
                        .formatted(table.target(), table.blockedRows()));
              }
            });
    long openLetters = openLetters(replica, locks);
    if (openLetters > 0) {
      notes.add(
          "INCOMPLETE. " + DeadLetterAdmin.lack(openLetters) + " Run dead-letters to see them.");
    }
    return new PipelineStatus(
        locks == PipelineStatus.State.RUNNING && stall.isPresent()
            ? PipelineStatus.State.STALLED
            : locks,
        lastCommit,
        lost.isEmpty()
            ? backlog.flatMap(SourceBacklog::headroom).map(StreamStatus::notNegative)
            : Optional.of(Duration.ZERO),
        rows,
        openLetters,
        notes);
  }

  /** The marker's count is as old as the last commit, and a replay may have come since. */
  private long openLetters(ReplicaState replica, PipelineStatus.State locks) {
    return locks == PipelineStatus.State.UNKNOWN
        ? replica.pace().openDeadLetters()
        : new DeadLetterAdmin(pipeline).countOpen();
  }

  private Optional<SourceBacklog> backlog(ReplicaState replica) {
    try {
      return Optional.of(
          (pipeline.source() instanceof KafkaSourceSettings k
                  ? new KafkaChangeSource(pipeline, k, List.of())
                  : new SqlServerChangeSource(
                      (SqlServerSettings) pipeline.source(), List.of(), pipeline.sourceTimeZone()))
              .backlog(pipeline.sourceTables(), replica.applied(), replica.sourceIdentity()));
    } catch (EspelhoException e) {
      notes.add("The lag is not known. " + e.getMessage());
      return Optional.empty();
    }
  }

  private Optional<String> stall(
      ReplicaState replica,
      Optional<SourceBacklog> backlog,
      Optional<Instant> lastCommit,
      PipelineStatus.State locks) {
    if (backlog.filter(SourceBacklog::stalled).isPresent()) {
      return Optional.of(
          "SQL Server's capture job is not running, so the lag is not known. Start SQL Server Agent and run EXEC sys.sp_cdc_start_job;");
    } else if (locks != PipelineStatus.State.RUNNING) {
      return Optional.empty();
    } else if (replica.pace().sourceStalled()) {
      return Optional.of("The job reports that it cannot read its source. See its log.");
    }
    Duration patience = pipeline.target().flushInterval().multipliedBy(PATIENT_FLUSHES);
    boolean overdue =
        backlog.isEmpty()
            || backlog.get().waiting().values().stream()
                .anyMatch(age -> age.compareTo(patience) > 0);
    return lastCommit
        .filter(time -> overdue && time.plus(patience).isBefore(now))
        .map(
            time ->
                "The job has committed nothing for over "
                    + patience.toSeconds()
                    + " s. See its log, and look for a lock on the target's tables.");
  }

  private PipelineStatus.Row row(
      TableMapping table, @Nullable TableProgress known, Optional<SourceBacklog> backlog) {
    TableName source = table.source();
    TableName target = targets.getOrDefault(source, table.target());
    PipelineStatus.Row waiting =
        new PipelineStatus.Row(
            source, target, TablePhase.WAITING.label(), WriteCounts.NOTHING, Optional.empty());
    if (known == null || !known.loadSuffix().equals(table.load().suffix())) {
      return waiting;
    }
    if (!pipeline.publishes() && !isStillTarget(known.target(), table)) {
      return waiting;
    }
    Optional<SourceBacklog> owed =
        backlog.filter(any -> known.load().phase() == TablePhase.STREAMING);
    boolean lost = owed.filter(it -> it.lost().contains(source)).isPresent();
    // Capture may have stopped before a change that is older than any that can be seen.
    Optional<Duration> lag =
        owed.filter(
                it ->
                    !lost
                        && !it.stalled()
                        && known.stage() == TableProgress.Stage.LIVE
                        && known.blocked().isEmpty())
            .map(it -> notNegative(it.waiting().getOrDefault(source, Duration.ZERO)));
    return new PipelineStatus.Row(source, target, lost ? LOST : phase(known), known.written(), lag);
  }

  private static String phase(TableProgress known) {
    if (known.stage() == TableProgress.Stage.PUBLISHING) {
      return "publishing";
    }
    return known.load().backfilling() ? "backfilling" : known.load().phase().label();
  }

  /** Without the catalogue there is only the file's spelling, which need not be exact. */
  private boolean isStillTarget(TableName loaded, TableMapping table) {
    TableName found = targets.get(table.source());
    return found != null
        ? found.equals(loaded)
        : spells(table.target().schema(), loaded.schema())
            && spells(table.target().name(), loaded.name());
  }

  private static boolean spells(String written, String exact) {
    return !NameMatching.matching(written, List.of(exact), name -> name).isEmpty();
  }

  /** Two machines' clocks need not agree. */
  private static Duration notNegative(Duration length) {
    return length.isNegative() ? Duration.ZERO : length;
  }
}
