package espelho.job;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.ClaimRules;
import espelho.commit.resume.GenerationPlanner;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.LanePlanner;
import espelho.commit.resume.MarkerRules;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.StartPlan;
import espelho.commit.resume.TableLoadRequest;
import espelho.commit.resume.TargetState;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.config.PipelineSettings;
import espelho.config.TargetSettings;
import espelho.flink.host.FlinkHost;
import espelho.model.CheckFindings;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.source.CarriedLoad;
import espelho.source.ChangeSource;
import espelho.state.directory.StateDirectory;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The start-up checks of a change stream: Flink's settings, {@code state_dir}, the target, the
 * resume rules and the source. They change nothing, and report every problem that they can find.
 *
 * @param unboundSource the source, not yet given its tables
 * @param trustTarget {@code --trust-target}: accept a target that no longer matches the marker
 */
public record StartupChecks(
    PipelineSettings pipeline,
    ChangeSource unboundSource,
    TargetJobWiring targetType,
    FlinkHost host,
    boolean trustTarget,
    CheckFindings findings) {

  private static final String SOURCE_TYPE = "type";

  /** A plan for where the run starts, with the result of checking the source against it. */
  private record Start(
      ResumeRequest request,
      StartPlan plan,
      Map<TableName, MarkerTableEntry> tables,
      ChangeSource source,
      Map<String, String> identity,
      CheckFindings sourceFindings) {
    boolean isUntouched(TableBinding table) {
      return requireNonNull(tables.get(table.source())).stage() == MarkerTableEntry.Stage.UNTOUCHED;
    }

    boolean cannotCatchUp() {
      return plan.rewound() && sourceFindings.hasProblems();
    }
  }

  /** Empty if any problem was found. */
  public Optional<CheckedPipeline> check() {
    FlinkSettings.check(pipeline, host.settings(), findings);
    // The marker is read before the target, so that a commit between the two readings cannot look
    // like a lost one.
    StateDirCheck stateDir = new StateDirCheck(pipeline, host, findings);
    StateDirectory directory = stateDir.directory();
    Marker marker = stateDir.marker();
    CheckedTarget target = targetType.check(pipeline, directory, trustTarget, findings);
    ChangeSource source = unboundSource.withTables(target.bindings());
    ResumeRequest request =
        targetType
            .resumeRequest(pipeline, target.bindings(), stateDir.location(), source.loadsInChunks())
            .withTrust(trustTarget ? ResumeRequest.Trust.TARGET : ResumeRequest.Trust.NOTHING);
    TargetState state = target.state();
    Function<ResumeRequest, StartPlan> planner =
        asked ->
            stateDir
                .attempt(
                    () ->
                        state == null
                            ? ResumeRules.planWithoutTarget(asked, marker, findings)
                            : new ResumeRules(asked, directory, state)
                                .plan(marker, target.hasWriter(), findings))
                .orElse(StartPlan.FIRST_LOAD);
    Start start = chooseStart(request, planner, source);
    StartPlan plan = start.plan;
    Optional<RestorePoint> restorePoint =
        stateDir.attempt(
            () ->
                RestorePoint.find(pipeline, directory, plan.replica(), host.settings(), findings));
    List<TableBinding> toLoad = target.bindings().stream().filter(start::isUntouched).toList();
    if (target.server() != null) {
      targetType.checkDeadLetters(
          pipeline, adopted(target.bindings(), request.tables(), plan.found()), findings);
      targetType.checkIndexes(
          pipeline, target.bindings(), toLoad, missingIndexes(marker), findings);
    }
    findings.addAll(start.sourceFindings);
    Map<String, String> identity = start.identity;
    identity.putAll(target.facts());
    identity.putAll(StoredTableModes.facts(pipeline, plan.found(), findings));
    StoredShaping.check(pipeline.tables(), plan.found(), findings);
    identity.putAll(StoredShaping.facts(pipeline.tables()));
    if (!findings.hasProblems()) {
      targetType.checkCapacity(pipeline, target.bindings(), toLoad, findings);
      targetType.checkKeptRows(
          pipeline,
          StoredShaping.keepingEarlierRows(pipeline, target.bindings(), plan.found(), findings),
          findings);
    }
    if (findings.hasProblems() || restorePoint.isEmpty()) {
      return Optional.empty();
    }
    ReplicaState replica = plan.replica();
    JobSubmission submission =
        new JobSubmission(
            start.request,
            replica == null ? 0 : replica.generation(),
            UUID.randomUUID().toString(),
            marker == null ? null : marker.owner(),
            Set.copyOf(GenerationPlanner.resumePositions(start.tables).keySet()),
            LanePlanner.catchUpTopics(start.tables),
            identity,
            trustTarget ? target.server() : null);
    return Optional.of(
        new CheckedPipeline(
            pipeline,
            directory,
            start.source,
            targetType,
            target.bindings(),
            submission,
            restorePoint.get(),
            start.tables,
            plan.rewound(),
            target.commitRecord(),
            findings.warnings().stream().map(CheckFindings.Finding::what).toList()));
  }

  /** Whatever the suffix, since a new one does not bring them back. */
  private Map<TableName, List<String>> missingIndexes(@Nullable Marker marker) {
    ReplicaState replica = marker == null || trustTarget ? null : marker.replica();
    return replica == null ? Map.of() : replica.stats().missingIndexes();
  }

  /** Prefers catching up on lost commits to losing them, even with {@code --trust-target}. */
  private Start chooseStart(
      ResumeRequest request, Function<ResumeRequest, StartPlan> planner, ChangeSource source) {
    Start start = planStart(request, planner, source);
    if (trustTarget && start.cannotCatchUp()) {
      Start trusting =
          planStart(request.withTrust(ResumeRequest.Trust.LOST_COMMITS), planner, source);
      // Checked once more, since the source may only have been unreachable the first time.
      start = planStart(request, planner, source);
      if (start.cannotCatchUp() && !trusting.sourceFindings.hasProblems()) {
        findings.warning(
            ResumeRules.lostCommitsMessage(),
            "The source cannot send them again, so --trust-target accepts it as it is. Run verify if you can.");
        return trusting;
      }
    }
    if (start.cannotCatchUp()) {
      findings.problem(
          ResumeRules.lostCommitsMessage()
              + " It can catch up only if the source has every change since.",
          "If the source does not: " + ClaimRules.RELOAD_OR_TRUST);
    } else if (start.plan.rewound()) {
      findings.warning(
          ResumeRules.lostCommitsMessage(), "This run catches up from the target's own position.");
    }
    return start;
  }

  private Start planStart(
      ResumeRequest request, Function<ResumeRequest, StartPlan> planner, ChangeSource source) {
    StartPlan plan = planner.apply(request);
    ReplicaState replica = plan.replica();
    Map<TableName, MarkerTableEntry> tables =
        replica == null ? GenerationPlanner.initialProgress(request.tables()) : replica.tables();
    ChangeSource resuming =
        source
            .withResumePositions(GenerationPlanner.resumePositions(tables))
            .withCarriedLoads(carriedLoads(tables))
            .withCatchUpTopics(LanePlanner.catchUpTopics(tables))
            .withVerifiedColumns(plan.verifiedFields());
    CheckFindings sourceFindings = new CheckFindings();
    Map<String, String> identity =
        checkSource(resuming, replica, plan.rewound() && !trustTarget, sourceFindings);
    return new Start(request, plan, tables, resuming, identity, sourceFindings);
  }

  private static Map<TableName, CarriedLoad> carriedLoads(Map<TableName, MarkerTableEntry> tables) {
    Map<TableName, CarriedLoad> loads = new TreeMap<>();
    tables.forEach(
        (source, table) ->
            loads.put(
                source,
                new CarriedLoad(table.load().isReadingSnapshot(), table.load().resumePoint())));
    return loads;
  }

  private static List<TableBinding> adopted(
      List<TableBinding> bindings,
      Map<TableName, TableLoadRequest> plans,
      @Nullable ReplicaState found) {
    Map<TableName, MarkerTableEntry> known = found == null ? Map.of() : found.tables();
    return bindings.stream()
        .filter(
            table ->
                GenerationPlanner.adoptsExistingRows(
                    known.get(table.source()), requireNonNull(plans.get(table.source()))))
        .toList();
  }

  private Map<String, String> checkSource(
      ChangeSource source,
      @Nullable ReplicaState replica,
      boolean rewound,
      CheckFindings findings) {
    String type = pipeline.source().type();
    ChangeSource.ResumeState history = null;
    if (replica != null) {
      Map<String, String> known = new TreeMap<>(replica.sourceIdentity());
      String knownType = known.remove(SOURCE_TYPE);
      known.keySet().removeIf(StoredTableModes::isFact);
      known.keySet().removeIf(StoredShaping::isFact);
      known.keySet().removeIf(name -> name.startsWith(TargetSettings.FACT_PREFIX));
      if (type.equals(knownType)) {
        history =
            new ChangeSource.ResumeState(known, replica.applied(), replica.hasCommits(), rewound);
      } else {
        findings.problem(
            "The tables were loaded from a %s source, and the file now names a %s one."
                .formatted(knownType, type),
            "Put it back, or " + MarkerRules.START_OVER + ".");
      }
    }
    Map<String, String> identity = new TreeMap<>(source.check(history, findings));
    identity.put(SOURCE_TYPE, type);
    return identity;
  }
}
