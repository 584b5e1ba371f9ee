package espelho.job;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.ClaimRules;
import espelho.commit.resume.GenerationPlanner;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.MarkerRules;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.StartPlan;
import espelho.commit.resume.TableRequest;
import espelho.commit.resume.TargetState;
import espelho.commit.store.Marker;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.TableProgress;
import espelho.config.KafkaSourceSettings;
import espelho.config.KafkaTargetSettings;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.connector.postgres.ResumeRequests;
import espelho.connector.postgres.TargetInspector;
import espelho.connector.postgres.check.LockCapacityCheck;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.flink.host.FlinkHost;
import espelho.flink.host.FlinkSettings;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.sink.kafka.PublishedTopicIdentity;
import espelho.source.ChangeSource;
import espelho.source.kafka.KafkaChangeSource;
import espelho.source.sqlserver.SqlServerChangeSource;
import espelho.state.directory.StateDirectory;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The start-up checks. They change nothing, and find every problem that they can in one pass. */
public final class StartupChecks {

  private static final String SOURCE_TYPE = "type";

  private final PipelineSettings pipeline;
  private final FlinkHost host;
  private final boolean trustTarget;
  private final Findings findings;

  /** With {@code trustTarget}, the user vouches for a target that the checks would refuse. */
  public StartupChecks(
      PipelineSettings pipeline, FlinkHost host, boolean trustTarget, Findings findings) {
    this.pipeline = pipeline;
    this.host = host;
    this.trustTarget = trustTarget;
    this.findings = findings;
  }

  /** Where a run would begin, and what the source says to that. */
  private record Beginning(
      ResumeRequest request,
      StartPlan plan,
      Map<TableName, TableProgress> tables,
      ChangeSource source,
      Map<String, String> identity,
      Findings ofSource) {
    boolean cannotCatchUp() {
      return plan.rewound() && ofSource.hasProblems();
    }
  }

  /** Empty if any problem was found. */
  public Optional<CheckedPipeline> check() {
    FlinkSettings.check(pipeline, host.settings(), findings);
    // Before the target is looked at, so that no commit between the two can look like a lost one.
    StateDirCheck stored = StateDirCheck.run(pipeline, host, findings);
    StateDirectory directory = stored.directory();
    Marker marker = stored.marker();
    Map<String, String> topicFacts = new TreeMap<>();
    PostgresTargetCheck.Result target =
        pipeline.destination() instanceof KafkaTargetSettings topic
            ? KafkaTargetWiring.check(pipeline, topic, directory, trustTarget, topicFacts, findings)
            : PostgresTargetCheck.run(pipeline.target(), pipeline.tables(), findings);
    checkNoOtherCopy(target);
    ChangeSource input = input(target.bindings());
    ResumeRequest request =
        (pipeline.publishes()
                ? KafkaTargetWiring.request(
                    pipeline, target.bindings(), stored.location(), input.loadsInChunks())
                : ResumeRequests.of(
                    pipeline, target.bindings(), stored.location(), input.loadsInChunks()))
            .with(trustTarget ? ResumeRequest.Trust.TARGET : ResumeRequest.Trust.NOTHING);
    Optional<TargetInspector.Report> report = inspect(target);
    ServerPosition server = target.server();
    TargetState state =
        pipeline.publishes() && server != null
            ? TargetState.of(server)
            : report.map(TargetInspector.Report::state).orElse(null);
    boolean moving = target.lockHolder().isPresent();
    Function<ResumeRequest, StartPlan> planner =
        asked ->
            stored
                .attempt(
                    () ->
                        state == null
                            ? ResumeRules.planWithoutTarget(asked, marker, findings)
                            : new ResumeRules(asked, directory, state)
                                .plan(marker, moving, findings))
                .orElse(StartPlan.FIRST_LOAD);
    Beginning beginning = begin(request, planner, input);
    StartPlan plan = beginning.plan;
    Optional<RestorePoint> restorePoint =
        stored.attempt(
            () ->
                RestorePoint.find(pipeline, directory, plan.replica(), host.settings(), findings));
    if (target.server() != null && !pipeline.publishes()) {
      DeadLetterAdmin letters = new DeadLetterAdmin(pipeline);
      letters.check(findings);
      letters.checkAdopted(adopted(target.bindings(), request.tables(), plan.found()), findings);
    }
    findings.addAll(beginning.ofSource);
    Map<String, String> identity = beginning.identity;
    identity.putAll(topicFacts);
    identity.putAll(StoredTableModes.facts(pipeline, plan.found(), findings));
    if (!pipeline.publishes() && !findings.hasProblems()) {
      List<TableBinding> emptied =
          target.bindings().stream()
              .filter(
                  table ->
                      requireNonNull(beginning.tables.get(table.source())).stage()
                          == TableProgress.Stage.UNTOUCHED)
              .toList();
      LockCapacityCheck.check(pipeline.target(), target.bindings(), emptied, findings);
    }
    if (findings.hasProblems() || restorePoint.isEmpty()) {
      return Optional.empty();
    }
    ReplicaState replica = plan.replica();
    JobSubmission submission =
        new JobSubmission(
            beginning.request,
            replica == null ? 0 : replica.generation(),
            UUID.randomUUID().toString(),
            marker == null ? null : marker.owner(),
            Set.copyOf(GenerationPlanner.resuming(beginning.tables).keySet()),
            identity,
            trustTarget ? target.server() : null);
    return Optional.of(
        new CheckedPipeline(
            pipeline,
            directory,
            beginning.source,
            target.bindings(),
            submission,
            restorePoint.get(),
            beginning.tables,
            plan.rewound(),
            report.map(found -> found.record().summary())));
  }

  /** Lost commits are made again if the source still can, even where the user trusts the target. */
  private Beginning begin(
      ResumeRequest request, Function<ResumeRequest, StartPlan> planner, ChangeSource input) {
    Beginning beginning = ask(request, planner, input);
    if (trustTarget && beginning.cannotCatchUp()) {
      Beginning trusting = ask(request.with(ResumeRequest.Trust.LOST_COMMITS), planner, input);
      // Asked once more, because a source that did not answer at first has not lost anything.
      beginning = ask(request, planner, input);
      if (beginning.cannotCatchUp() && !trusting.ofSource.hasProblems()) {
        findings.warning(
            ResumeRules.lostCommits(),
            "The source cannot send them again, so --trust-target accepts it as it is. Run verify if you can.");
        return trusting;
      }
    }
    if (beginning.cannotCatchUp()) {
      findings.problem(
          ResumeRules.lostCommits() + " It can catch up only if the source has every change since.",
          "If the source does not: " + ClaimRules.RELOAD_OR_TRUST);
    } else if (beginning.plan.rewound()) {
      findings.warning(
          ResumeRules.lostCommits(), "This run catches up from the target's own position.");
    }
    return beginning;
  }

  private Beginning ask(
      ResumeRequest request, Function<ResumeRequest, StartPlan> planner, ChangeSource input) {
    StartPlan plan = planner.apply(request);
    ReplicaState replica = plan.replica();
    Map<TableName, TableProgress> tables =
        replica == null ? GenerationPlanner.planned(request.tables()) : replica.tables();
    ChangeSource source =
        input.resuming(GenerationPlanner.resuming(tables)).verified(plan.verifiedFields());
    Findings ofSource = new Findings();
    Map<String, String> identity =
        checkSource(source, replica, plan.rewound() && !trustTarget, ofSource);
    return new Beginning(request, plan, tables, source, identity, ofSource);
  }

  private Optional<TargetInspector.Report> inspect(PostgresTargetCheck.Result target) {
    if (target.server() == null || pipeline.publishes()) {
      return Optional.empty();
    }
    try {
      TargetInspector.Report report =
          new TargetInspector(pipeline.target(), target.bindings(), pipeline.name()).report();
      report.record().checkRequired(findings);
      return Optional.of(report);
    } catch (EspelhoException e) {
      findings.problem(e);
      return Optional.empty();
    }
  }

  private static List<TableBinding> adopted(
      List<TableBinding> bindings,
      Map<TableName, TableRequest> plans,
      @Nullable ReplicaState found) {
    Map<TableName, TableProgress> known = found == null ? Map.of() : found.tables();
    return bindings.stream()
        .filter(
            table ->
                GenerationPlanner.adopts(
                    known.get(table.source()), requireNonNull(plans.get(table.source()))))
        .toList();
  }

  private void checkNoOtherCopy(PostgresTargetCheck.Result target) {
    target
        .lockHolder()
        .ifPresent(
            holder ->
                findings.problem(
                    "Another copy is already running and writing to these tables (" + holder + ").",
                    "Stop it first: only one copy may write."));
  }

  private ChangeSource input(List<TableBinding> tables) {
    return pipeline.source() instanceof KafkaSourceSettings kafka
        ? new KafkaChangeSource(pipeline, kafka, tables)
        : new SqlServerChangeSource(
            (SqlServerSettings) pipeline.source(), tables, pipeline.sourceTimeZone());
  }

  private Map<String, String> checkSource(
      ChangeSource input, @Nullable ReplicaState replica, boolean rewound, Findings findings) {
    String type = pipeline.source() instanceof KafkaSourceSettings ? "kafka" : "sqlserver_cdc";
    ChangeSource.History history = null;
    if (replica != null) {
      Map<String, String> known = new TreeMap<>(replica.sourceIdentity());
      String knownType = known.remove(SOURCE_TYPE);
      known.keySet().removeIf(StoredTableModes::isFact);
      known.keySet().removeIf(PublishedTopicIdentity::isFact);
      if (type.equals(knownType)) {
        history = new ChangeSource.History(known, replica.applied(), replica.hasCommits(), rewound);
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
