package espelho.lab.soak;

import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.commit.store.TableProgress;
import espelho.lab.flink.CommandResult;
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
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One pipeline on the cluster, through all its submissions, and what its marker says of it. */
final class SoakJob {
  static final int REFUSED = 2;

  private static final Set<String> ENDED = Set.of("FINISHED", "CANCELED", "FAILED");

  private final FlinkCluster cluster;
  private final String name;
  private final PipelineYaml pipeline;
  private final Map<AccountTable, Integer> loads = new ConcurrentHashMap<>();
  private volatile int suffix = 1;
  private String id;

  /** A job that publishes names no target tables. */
  SoakJob(FlinkCluster cluster, String name, PipelineYaml pipeline, boolean publishes) {
    this.cluster = cluster;
    this.name = name;
    this.pipeline = pipeline.set("group_id_suffix", suffix);
    for (AccountTable book : AccountTable.values()) {
      pipeline.table(book.source(), "id", publishes ? null : book.table());
      loads.put(book, 1);
    }
  }

  String file() {
    return pipeline.write();
  }

  Path stateFolder() {
    return pipeline.stateDir().resolve(name);
  }

  /** Returns what the command printed. */
  String submit() {
    CommandResult outcome = offer();
    id = outcome.jobId();
    return outcome.output();
  }

  /** A submission that may be refused. */
  CommandResult offer() {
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

  void loadAgain(AccountTable book, String initialLoad) {
    pipeline
        .tableSetting(book.source(), "load_suffix", loads.merge(book, 1, Integer::sum))
        .tableSetting(book.source(), "initial_load", initialLoad);
  }

  /** Takes a new {@code group_id_suffix}, under which every table is emptied. */
  void startOver() {
    suffix = suffix + 1;
    pipeline.set("group_id_suffix", suffix);
    for (AccountTable book : AccountTable.values()) {
      pipeline.tableSetting(book.source(), "initial_load", "truncate");
    }
  }

  /** Waits for the job to end by itself, and returns its last failure. */
  String awaitFailure() {
    BoundedWaits.until("the job to end", () -> ENDED.contains(cluster.rest().state(id)));
    String state = cluster.rest().state(id);
    if (!state.equals("FAILED")) {
      throw new IllegalStateException("The job should have failed, and is " + state + ".");
    }
    String failure = lastFailure();
    id = null;
    return failure;
  }

  /** A job that ends by itself fails the soak, unless its target has lost commits. */
  void requireAlive() {
    try {
      if (id != null && ENDED.contains(cluster.rest().state(id))) {
        throw new IllegalStateException("The job has ended: " + lastFailure());
      }
    } catch (UncheckedIOException jobManagerIsDown) {
      BoundedWaits.pause(Duration.ofMillis(200));
    }
  }

  boolean hasCommittedSince(Instant time) {
    return marker().filter(it -> it.pace().committedAtMillis() > time.toEpochMilli()).isPresent();
  }

  boolean hasReached(LogPositions goal) {
    return marker().filter(replica -> replica.applied().covers(goal)).isPresent();
  }

  /** Whether the newest load of every table has caught up. */
  boolean isStreaming() {
    return marker()
        .filter(
            replica ->
                Arrays.stream(AccountTable.values())
                    .allMatch(
                        book ->
                            streams(
                                book, replica.tables().get(new TableName("dbo", book.table())))))
        .isPresent();
  }

  /** Whether some table is being loaded, in place or through a staging table. */
  boolean isLoading() {
    return marker().stream()
        .flatMap(replica -> replica.tables().values().stream())
        .anyMatch(
            table ->
                table.stage() != TableProgress.Stage.LIVE
                    || table.load().phase() == TablePhase.LOADING);
  }

  private String lastFailure() {
    return cluster.rest().failures(id).stream().findFirst().orElse("");
  }

  private boolean streams(AccountTable book, TableProgress table) {
    return table != null
        && table.loadSuffix().equals(loads.get(book).toString())
        && table.stage() == TableProgress.Stage.LIVE
        && table.load().phase() == TablePhase.STREAMING;
  }

  private Optional<ReplicaState> marker() {
    try {
      return StateDirectory.of(pipeline.stateDir().toString(), name)
          .markers()
          .read()
          .flatMap(marker -> marker.replicaOf(String.valueOf(suffix)));
    } catch (EspelhoException obstructed) {
      return Optional.empty();
    }
  }
}
