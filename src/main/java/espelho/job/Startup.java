package espelho.job;

import static java.util.Objects.requireNonNull;

import espelho.commit.Generations;
import espelho.commit.Marker;
import espelho.commit.MarkerRules;
import espelho.commit.Replica;
import espelho.commit.ServerPosition;
import espelho.commit.Submission;
import espelho.commit.TablePlan;
import espelho.commit.TableRecord;
import espelho.config.KafkaSettings;
import espelho.config.Pipeline;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.config.TopicSettings;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LoadPlan;
import espelho.model.Positions;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.postgres.DeadLetters;
import espelho.postgres.TargetCheck;
import espelho.publish.Publication;
import espelho.source.Input;
import espelho.source.kafka.KafkaInput;
import espelho.source.sqlserver.SqlServerInput;
import espelho.state.StateDirectory;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The start-up checks. They change nothing, and find every problem that they can in one pass. */
public final class Startup {

  private static final String SOURCE_TYPE = "type";

  private final Pipeline pipeline;
  private final FlinkHost host;
  private final boolean trustTarget;
  private final Findings findings;

  /** With {@code trustTarget}, the user vouches for a server that the marker does not recognise. */
  public Startup(Pipeline pipeline, FlinkHost host, boolean trustTarget, Findings findings) {
    this.pipeline = pipeline;
    this.host = host;
    this.trustTarget = trustTarget;
    this.findings = findings;
  }

  /** Empty if any problem was found. */
  public Optional<Launch> check() {
    FlinkSettings.check(pipeline, host.settings(), findings);
    StateDirectory directory = stateDirectory();
    Map<String, String> topicFacts = new TreeMap<>();
    TargetCheck.Result target =
        pipeline.destination() instanceof TopicSettings topic
            ? Publishing.check(pipeline, topic, directory, trustTarget, topicFacts, findings)
            : TargetCheck.run(pipeline.target(), pipeline.tables(), findings);
    Map<TableName, TablePlan> plans = plans(target.bindings());
    Input input = input(target.bindings());
    checkNoOtherCopy(target);

    Marker marker = null;
    Replica replica = null;
    RestorePoint restorePoint = null;
    try {
      directory.probe();
      marker = directory.markers().read().orElse(null);
      if (marker != null) {
        MarkerRules.checkSuffix(marker, pipeline.suffix(), findings);
        replica =
            marker
                .replicaOf(pipeline.suffix())
                .map(found -> Generations.follow(found, plans, input.loadsInChunks(), findings))
                .orElse(null);
      }
      restorePoint = RestorePoint.find(pipeline, directory, replica, host.settings(), findings);
    } catch (IOException e) {
      findings.problem(
          "state_dir " + directory.root() + " cannot be used: " + e.getMessage() + ".",
          "Name a folder that the client and every Flink process can read and write.");
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    ServerPosition server = target.server();
    if (server != null && !pipeline.publishes()) {
      DeadLetters letters = new DeadLetters(pipeline);
      letters.check(findings);
      letters.checkAdopted(adopted(target.bindings(), plans, marker), findings);
    }
    // A running copy moves the marker past the position that was read before it.
    if (replica != null && server != null && !trustTarget && target.lockHolder().isEmpty()) {
      MarkerRules.checkServer(replica.server(), server, findings);
    }

    Map<TableName, TableRecord> tables =
        replica == null ? Generations.planned(plans) : replica.tables();
    Map<TableName, Positions> resuming = Generations.resuming(tables);
    Input source = input.resuming(resuming);
    Map<String, String> identity = checkSource(source, replica);
    identity.putAll(topicFacts);
    identity.putAll(TableModes.facts(pipeline, marker, findings));
    if (findings.hasProblems() || restorePoint == null) {
      return Optional.empty();
    }
    Submission submission =
        new Submission(
            pipeline.name(),
            pipeline.suffix(),
            replica == null ? 0 : replica.generation(),
            UUID.randomUUID().toString(),
            marker == null ? null : marker.owner(),
            plans,
            Set.copyOf(resuming.keySet()),
            identity,
            input.loadsInChunks(),
            trustTarget ? server : null);
    return Optional.of(
        new Launch(
            pipeline, directory, source, target.bindings(), submission, restorePoint, tables));
  }

  private Map<TableName, TablePlan> plans(List<TableBinding> bindings) {
    Map<TableName, LoadPlan> loads =
        pipeline.tables().stream()
            .collect(Collectors.toMap(TableMapping::source, TableMapping::load));
    Map<TableName, TablePlan> plans = new TreeMap<>();
    bindings.forEach(
        table ->
            plans.put(
                table.source(),
                new TablePlan(table.target(), requireNonNull(loads.get(table.source())))));
    return plans;
  }

  private List<TableBinding> adopted(
      List<TableBinding> bindings, Map<TableName, TablePlan> plans, @Nullable Marker marker) {
    Map<TableName, TableRecord> known =
        Optional.ofNullable(marker)
            .flatMap(found -> found.replicaOf(pipeline.suffix()))
            .map(Replica::tables)
            .orElse(Map.of());
    return bindings.stream()
        .filter(
            table ->
                Generations.adopts(
                    known.get(table.source()), requireNonNull(plans.get(table.source()))))
        .toList();
  }

  private StateDirectory stateDirectory() {
    if (pipeline.stateDir() == null && !host.isEmbedded()) {
      findings.problem(
          "state_dir is not set, and a cluster has no default for it.",
          "Set it to durable storage that the client and every Flink process can reach.");
    }
    return StateLocation.of(pipeline);
  }

  private void checkNoOtherCopy(TargetCheck.Result target) {
    target
        .lockHolder()
        .ifPresent(
            holder ->
                findings.problem(
                    "Another copy is already running and writing to these tables (" + holder + ").",
                    "Stop it first: only one copy may write."));
  }

  private Input input(List<TableBinding> tables) {
    return pipeline.source() instanceof KafkaSettings kafka
        ? new KafkaInput(pipeline, kafka, tables)
        : new SqlServerInput(
            (SqlServerSettings) pipeline.source(), tables, pipeline.sourceTimeZone());
  }

  private Map<String, String> checkSource(Input input, @Nullable Replica replica) {
    String type = pipeline.source() instanceof KafkaSettings ? "kafka" : "sqlserver_cdc";
    Input.History history = null;
    if (replica != null) {
      Map<String, String> known = new TreeMap<>(replica.sourceIdentity());
      String knownType = known.remove(SOURCE_TYPE);
      known.keySet().removeIf(TableModes::isFact);
      known.keySet().removeIf(Publication::isFact);
      if (type.equals(knownType)) {
        history = new Input.History(known, replica.applied(), replica.hasCommits());
      } else {
        findings.problem(
            "The tables were loaded from a "
                + knownType
                + " source, and the file now names a "
                + type
                + " one.",
            "Put it back, or " + MarkerRules.START_OVER + ".");
      }
    }
    Map<String, String> identity = new TreeMap<>(input.check(history, findings));
    identity.put(SOURCE_TYPE, type);
    return identity;
  }
}
