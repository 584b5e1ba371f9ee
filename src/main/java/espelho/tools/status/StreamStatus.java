package espelho.tools.status;

import espelho.commit.MarkerStore;
import espelho.commit.Phase;
import espelho.commit.Replica;
import espelho.commit.TableRecord;
import espelho.commit.Target;
import espelho.config.Pipeline;
import espelho.config.TableMapping;
import espelho.model.EspelhoException;
import espelho.model.Names;
import espelho.model.TableName;
import espelho.postgres.DeadLetters;
import espelho.tools.Backlog;
import espelho.tools.Subject;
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

  private final Pipeline pipeline;
  private final Map<TableName, TableName> targets;
  private final List<String> notes;
  private final Instant now;

  /** The {@code targets} are those that were found in the catalogue, as it spells them. */
  StreamStatus(
      Pipeline pipeline, Map<TableName, TableName> targets, List<String> notes, Instant now) {
    this.pipeline = pipeline;
    this.targets = targets;
    this.notes = notes;
    this.now = now;
  }

  /** No lag can be told for a target that is not {@code inPlace}, where the marker has it. */
  Status of(MarkerStore markers, Status.State locks, boolean inPlace) {
    Replica replica =
        markers.read().flatMap(marker -> marker.replicaOf(pipeline.suffix())).orElse(null);
    if (replica == null) {
      notes.add(Subject.noRecord(pipeline).toString());
      return new Status(
          locks == Status.State.STOPPED ? Status.State.NOT_STARTED : locks,
          Optional.empty(),
          Optional.empty(),
          pipeline.tables().stream().map(table -> row(table, null, Optional.empty())).toList(),
          0,
          notes);
    }
    Optional<Backlog> backlog = inPlace ? backlog(replica) : Optional.empty();
    Optional<Instant> lastCommit =
        Optional.of(replica.pace().committedAtMillis())
            .filter(millis -> millis > 0)
            .map(Instant::ofEpochMilli);
    List<Status.Row> rows =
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
      notes.add("INCOMPLETE. " + DeadLetters.lack(openLetters) + " Run dead-letters to see them.");
    }
    return new Status(
        locks == Status.State.RUNNING && stall.isPresent() ? Status.State.STALLED : locks,
        lastCommit,
        lost.isEmpty()
            ? backlog.flatMap(Backlog::headroom).map(StreamStatus::notNegative)
            : Optional.of(Duration.ZERO),
        rows,
        openLetters,
        notes);
  }

  /** The marker's count is as old as the last commit, and a replay may have come since. */
  private long openLetters(Replica replica, Status.State locks) {
    return locks == Status.State.UNKNOWN
        ? replica.pace().openDeadLetters()
        : new DeadLetters(pipeline).countOpen();
  }

  private Optional<Backlog> backlog(Replica replica) {
    try {
      return Optional.of(Backlog.after(replica.applied(), replica.sourceIdentity(), pipeline));
    } catch (EspelhoException e) {
      notes.add("The lag is not known. " + e.getMessage());
      return Optional.empty();
    }
  }

  private Optional<String> stall(
      Replica replica,
      Optional<Backlog> backlog,
      Optional<Instant> lastCommit,
      Status.State locks) {
    if (backlog.filter(Backlog::stalled).isPresent()) {
      return Optional.of(
          "SQL Server's capture job is not running, so the lag is not known. Start SQL Server Agent and run EXEC sys.sp_cdc_start_job;");
    } else if (locks != Status.State.RUNNING) {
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

  private Status.Row row(
      TableMapping table, @Nullable TableRecord known, Optional<Backlog> backlog) {
    TableName source = table.source();
    TableName target = targets.getOrDefault(source, table.target());
    Status.Row waiting =
        new Status.Row(
            source, target, Phase.WAITING.label(), Target.Written.NOTHING, Optional.empty());
    if (known == null || !known.loadSuffix().equals(table.load().suffix())) {
      return waiting;
    }
    if (!pipeline.publishes() && !isStillTarget(known.target(), table)) {
      return waiting;
    }
    Optional<Backlog> owed = backlog.filter(any -> known.load().phase() == Phase.STREAMING);
    boolean lost = owed.filter(it -> it.lost().contains(source)).isPresent();
    // Capture may have stopped before a change that is older than any that can be seen.
    Optional<Duration> lag =
        owed.filter(
                it ->
                    !lost
                        && !it.stalled()
                        && known.stage() == TableRecord.Stage.LIVE
                        && known.blocked().isEmpty())
            .map(it -> notNegative(it.waiting().getOrDefault(source, Duration.ZERO)));
    return new Status.Row(source, target, lost ? LOST : phase(known), known.written(), lag);
  }

  private static String phase(TableRecord known) {
    if (known.stage() == TableRecord.Stage.PUBLISHING) {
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
    return !Names.matching(written, List.of(exact), name -> name).isEmpty();
  }

  /** Two machines' clocks need not agree. */
  private static Duration notNegative(Duration length) {
    return length.isNegative() ? Duration.ZERO : length;
  }
}
