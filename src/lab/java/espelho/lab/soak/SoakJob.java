package espelho.lab.soak;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.lab.CommandResult;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.TableName;
import espelho.state.directory.StateDirectory;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Submits and stops one pipeline on the soak's cluster, and reads its progress from its marker. */
final class SoakJob {
  static final int REFUSED = 2;

  private final FlinkCluster cluster;
  private final String name;
  private final PipelineYaml pipeline;
  private final Map<AccountTable, Integer> loads = new ConcurrentHashMap<>();
  private volatile int suffix = 1;
  private String id;

  /** A job that {@code publishes} to Kafka has no target tables. */
  SoakJob(FlinkCluster cluster, String name, PipelineYaml pipeline, boolean publishes) {
    this.cluster = cluster;
    this.name = name;
    this.pipeline = pipeline.set("group_id_suffix", suffix);
    for (AccountTable table : AccountTable.values()) {
      pipeline.table(table.sourceName(), "id", publishes ? null : table.tableName());
      loads.put(table, 1);
    }
  }

  String file() {
    return pipeline.write();
  }

  Path stateFolder() {
    return pipeline.stateDir().resolve(name);
  }

  /** Submits the job, and returns the command's output. */
  String submit() {
    CommandResult result = trySubmit();
    id = result.jobId();
    return result.output();
  }

  /** Submits the job without requiring that it is accepted. */
  CommandResult trySubmit() {
    return cluster.submit(Map.of(), "run", file());
  }

  void stop(boolean withSavepoint) {
    if (id == null) {
      return;
    }
    if (withSavepoint) {
      cluster.rest().stop(id);
    } else {
      cluster.rest().cancel(id);
    }
    id = null;
  }

  void requestReload(AccountTable table, String initialLoad) {
    pipeline
        .tableSetting(table.sourceName(), "load_suffix", loads.merge(table, 1, Integer::sum))
        .tableSetting(table.sourceName(), "initial_load", initialLoad);
  }

  /** Sets a new {@code group_id_suffix}, so that the next run truncates and reloads every table. */
  void startOver() {
    suffix = suffix + 1;
    pipeline.set("group_id_suffix", suffix);
    for (AccountTable table : AccountTable.values()) {
      pipeline.tableSetting(table.sourceName(), "initial_load", "truncate");
    }
  }

  /** Waits for the job to end by itself, and returns its last failure. */
  String awaitFailure() {
    BoundedWaits.until("the job to end", () -> cluster.rest().hasEnded(id));
    String state = cluster.rest().state(id);
    if (!state.equals("FAILED")) {
      throw new IllegalStateException("The job should have failed, and is " + state + ".");
    }
    String failure = lastFailure();
    id = null;
    return failure;
  }

  /** Fails the soak if the job has ended without being stopped. */
  void requireAlive() {
    try {
      if (id != null && cluster.rest().hasEnded(id)) {
        throw new IllegalStateException("The job has ended: " + lastFailure());
      }
    } catch (UncheckedIOException jobManagerIsDown) {
      BoundedWaits.pause(Duration.ofMillis(200));
    }
  }

  boolean hasCommittedSince(Instant time) {
    return marker().filter(it -> it.stats().committedAtMillis() > time.toEpochMilli()).isPresent();
  }

  boolean hasReached(LogPositions goal) {
    return marker().filter(state -> state.applied().covers(goal)).isPresent();
  }

  /** Whether the newest load of every table has caught up. */
  boolean isStreaming() {
    return marker()
        .filter(
            state ->
                Arrays.stream(AccountTable.values())
                    .allMatch(
                        table ->
                            streams(
                                table,
                                state.tables().get(new TableName("dbo", table.tableName())))))
        .isPresent();
  }

  /** Whether some table is being loaded, in place or through a staging table. */
  boolean isLoading() {
    return marker().stream()
        .flatMap(state -> state.tables().values().stream())
        .anyMatch(
            progress ->
                progress.stage() != MarkerTableEntry.Stage.LIVE
                    || progress.load().phase() == TablePhase.LOADING);
  }

  private String lastFailure() {
    return cluster.rest().failures(id).stream().findFirst().orElse("");
  }

  private boolean streams(AccountTable table, MarkerTableEntry progress) {
    return progress != null
        && progress.loadSuffix().equals(loads.get(table).toString())
        && progress.stage() == MarkerTableEntry.Stage.LIVE
        && progress.load().phase() == TablePhase.STREAMING;
  }

  private Optional<ReplicaState> marker() {
    try {
      return StateDirectory.of(pipeline.stateDir().toString(), name)
          .markers()
          .read()
          .flatMap(marker -> marker.replicaOf(String.valueOf(suffix)));
    } catch (EspelhoException unreadable) {
      return Optional.empty();
    }
  }
}
