package espelho.progress;

import static espelho.progress.ProgressFormat.duration;
import static espelho.progress.ProgressFormat.number;
import static espelho.progress.ProgressFormat.time;
import static espelho.report.PluralFormat.count;

import espelho.commit.store.LoadState;
import espelho.commit.store.LoadedTableBaseline;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** A running pipeline's state in sentences, for Flink's web UI and the summary in the log. */
public record StatusReport(CommitterHealth health, Duration checkpointInterval) {

  /** Commits are overdue this long after two checkpoints should have been applied. */
  private static final Duration COMMIT_GRACE = Duration.ofSeconds(30);

  /** As in the alert EspelhoRetentionClose. */
  private static final Duration SAFE_RETENTION_HEADROOM = Duration.ofHours(6);

  /** The tables' totals and the lag. */
  public String summary() {
    ReplicaState replica = health.replica();
    if (replica == null) {
      return "starting; nothing is committed yet";
    }
    boolean streams = tables().values().stream().anyMatch(ProgressFormat::isStreaming);
    return ProgressFormat.totals(replica) + lag(streams);
  }

  /** The tables that rows are being loaded into, and how many others are not streaming yet. */
  public String loads() {
    ReplicaState replica = health.replica();
    if (replica == null) {
      return "not begun";
    }
    List<String> active = new ArrayList<>();
    long empty = 0;
    long catchingUp = 0;
    for (Map.Entry<TableName, MarkerTableEntry> entry : tables().entrySet()) {
      MarkerTableEntry table = entry.getValue();
      if (awaitsRows(table)) {
        empty++;
      } else if (phaseOf(table) == TablePhase.LOADING
          || table.load().backfilling()
          || ProgressFormat.isPublishing(table)
          || replica.isIndexing(table)) {
        active.add(entry.getKey() + " " + ProgressFormat.phase(replica, table));
      } else if (phaseOf(table) == TablePhase.CATCHING_UP) {
        catchingUp++;
      }
    }
    StringJoiner parts = new StringJoiner("; ").setEmptyValue("all done");
    if (!active.isEmpty()) {
      parts.add(CheckFindings.abbreviate(active));
    }
    if (empty > 0) {
      parts.add(empty + " with no rows yet");
    }
    if (catchingUp > 0) {
      parts.add(catchingUp + " catching up");
    }
    return parts.toString();
  }

  public String lastCommit() {
    ReplicaState replica = health.replica();
    long at = replica == null ? 0 : replica.stats().committedAtMillis();
    if (at == 0) {
      return "none yet";
    }
    String ago = duration(Math.max(0, health.nowMillis() - at));
    boolean idle = !isOverdue() && health.nowMillis() - at > overdueAfterMillis();
    return time(at) + ", " + ago + " ago" + (idle ? "; nothing new since" : "");
  }

  /** Everything that keeps the replica from being equal to its source, the most urgent first. */
  public List<String> warnings() {
    List<String> warnings = new ArrayList<>();
    if (health.stage() == CommitterHealth.Stage.STOPPED) {
      warnings.add("The committer has STOPPED. If the job failed, Exceptions says why.");
    } else if (isOverdue()) {
      warnings.add("NOT COMMITTING for " + duration(health.millisSinceCheckpoint()) + ".");
    }
    if (health.retrying() != null) {
      warnings.add("RETRYING: " + health.retrying());
    }
    if (health.sealed()) {
      warnings.add("A cutover has SEALED the tables, so the job writes nothing more.");
    }
    if (health.source().stalled()) {
      warnings.add("The source is STALLED, so changes may be missing. The log says why.");
    }
    long headroom = health.source().retentionHeadroomMillis();
    if (headroom >= 0 && headroom < SAFE_RETENTION_HEADROOM.toMillis()) {
      warnings.add("CDC cleanup may purge unread changes in " + duration(headroom) + ".");
    }
    ReplicaState replica = health.replica();
    if (replica != null && replica.stats().openDeadLetters() > 0) {
      String open = count(replica.stats().openDeadLetters(), "dead letter");
      warnings.add("INCOMPLETE: " + open + " open. Run dead-letters to see them.");
    }
    if (replica != null) {
      replica
          .stats()
          .missingIndexes()
          .forEach(
              (table, names) ->
                  warnings.add(
                      table
                          + " lacks indexes that were dropped for its load: "
                          + CheckFindings.abbreviate(names)
                          + "."));
    }
    warnings.addAll(health.source().warnings());
    tables()
        .forEach(
            (source, table) ->
                flaws(table).forEach(flaw -> warnings.add(source + ": " + flaw + ".")));
    return warnings;
  }

  /** One table's phase, rows, lag and warnings. */
  public String table(TableName source) {
    MarkerTableEntry table = tables().get(source);
    ReplicaState replica = health.replica();
    if (replica == null || table == null || phaseOf(table) == TablePhase.WAITING) {
      return TablePhase.WAITING.label();
    }
    LoadState load = table.load();
    String rows = ProgressFormat.counts(table.written());
    if (load.phase() == TablePhase.LOADING) {
      String estimate =
          load.estimatedRows() == 0 ? "" : " of about " + number(load.estimatedRows());
      rows =
          awaitsRows(table) ? "no rows yet" : number(table.written().loaded()) + estimate + " rows";
    }
    boolean isInLiveTable =
        load.phase() != TablePhase.LOADING && table.stage() == MarkerTableEntry.Stage.LIVE;
    List<String> flaws = flaws(table);
    return ProgressFormat.phase(replica, table)
        + "; "
        + rows
        + (isInLiveTable ? lag(load.phase() == TablePhase.STREAMING) : "")
        + (flaws.isEmpty() ? "" : "; WARNING: " + String.join("; ", flaws));
  }

  /** The measured lag is that of the last commit, which says nothing once commits have stopped. */
  private String lag(boolean streams) {
    if (health.stage() != CommitterHealth.Stage.RUNNING || isOverdue()) {
      return "; lag unknown";
    }
    // Before a table streams, no lag means that no change has been read yet.
    return streams || health.lagMillis() > 0 ? "; lag " + duration(health.lagMillis()) : "";
  }

  private static List<String> flaws(MarkerTableEntry table) {
    List<String> flaws = new ArrayList<>();
    LoadedTableBaseline baseline = table.baseline();
    if (baseline != null && baseline.rewritten()) {
      flaws.add("truncated or rewritten by someone else, so run status");
    }
    if (baseline != null && !baseline.incompleteColumns().isEmpty()) {
      List<String> columns = List.copyOf(baseline.incompleteColumns());
      String fate = table.load().backfilling() ? "are being backfilled" : "may be missing";
      flaws.add("older values " + fate + " in " + CheckFindings.abbreviate(columns));
    }
    if (ProgressFormat.isPublishing(table)) {
      flaws.add("its staged load is not published, so it still has its old rows");
    }
    long displaced = table.displacedRows();
    if (displaced > 0) {
      flaws.add("INCOMPLETE, with " + count(displaced, "row") + " whose primary_key another has");
    }
    if (table.blockedRows() > displaced) {
      flaws.add(count(table.blockedRows() - displaced, "row") + " waiting for a unique value");
    }
    if (table.skipped().droppedFields() > 0) {
      flaws.add(count(table.skipped().droppedFields(), "field") + " without a column dropped");
    }
    if (table.skipped().removedNuls() > 0) {
      flaws.add(count(table.skipped().removedNuls(), "NUL character") + " removed");
    }
    return flaws;
  }

  private boolean isOverdue() {
    return health.millisSinceCheckpoint() > overdueAfterMillis();
  }

  private long overdueAfterMillis() {
    return COMMIT_GRACE.plus(checkpointInterval.multipliedBy(2)).toMillis();
  }

  /** Every table is emptied and enters its load at once, long before most get their turn. */
  private static boolean awaitsRows(MarkerTableEntry table) {
    return phaseOf(table).compareTo(TablePhase.LOADING) <= 0 && table.written().loaded() == 0;
  }

  private Map<TableName, MarkerTableEntry> tables() {
    return health.replica() == null ? Map.of() : health.replica().tables();
  }

  private static TablePhase phaseOf(MarkerTableEntry table) {
    return table.load().phase();
  }
}
