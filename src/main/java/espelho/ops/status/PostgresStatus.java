package espelho.ops.status;

import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.StartPlan;
import espelho.commit.store.Marker;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.ResumeRequestFactory;
import espelho.connector.postgres.TargetInspector;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.connector.postgres.index.IndexRebuildCheck;
import espelho.connector.postgres.session.SessionFactory;
import espelho.model.CheckFindings;
import espelho.model.IdentifierNames;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.status.PipelineStatus.State;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The status of a PostgreSQL target, from its start-up checks and its advisory locks. */
public final class PostgresStatus implements TargetStatus {
  private final PipelineSettings pipeline;
  private final PostgresTargetCheck.Result checked;
  private final Map<TableName, TableBinding> bySource = new HashMap<>();
  private final List<String> notes = new ArrayList<>();
  private boolean matchesMarker = true;

  PostgresStatus(PipelineSettings pipeline) {
    this.pipeline = pipeline;
    CheckFindings findings = new CheckFindings();
    checked = PostgresTargetCheck.run(pipeline, findings);
    if (findings.hasProblems() && (checked.server() == null || !isSoundAndSealed(pipeline))) {
      findings.problems().forEach(problem -> notes.add(problem.toString()));
    }
    checked.bindings().forEach(table -> bySource.put(table.source(), table));
    if (checked.server() != null) {
      SessionFactory.withSession(
              pipeline.postgres(),
              "espelho check",
              "listing the dropped indexes",
              session -> IndexRebuildCheck.dropped(session, pipeline, checked.bindings()))
          .forEach(index -> notes.add("INCOMPLETE. " + index.finding()));
    }
  }

  /** No job writes to sealed tables, so what would stop one, such as a foreign key, is no fault. */
  private static boolean isSoundAndSealed(PipelineSettings pipeline) {
    try (InspectedPipeline inspected =
        InspectedPipeline.open(pipeline, new CheckFindings()).orElse(null)) {
      return inspected != null && inspected.isSealed();
    }
  }

  /** For a change stream: also notes what a run would find when it compares target and marker. */
  public static PostgresStatus ofStream(
      PipelineSettings pipeline, StateStore store, String stateDir, boolean loadsInChunks) {
    // Read before the target, so that a commit between the two reads cannot look like a lost one.
    Marker marker = store.markers().read().orElse(null);
    PostgresStatus status = new PostgresStatus(pipeline);
    if (!status.isUnreachable()) {
      status.compareWith(marker, store, stateDir, loadsInChunks);
    }
    return status;
  }

  private void compareWith(
      @Nullable Marker marker, StateStore store, String stateDir, boolean loadsInChunks) {
    TargetInspector.Report report =
        new TargetInspector(pipeline.postgres(), checked.bindings(), pipeline.name()).report();
    ResumeRequest request =
        ResumeRequestFactory.of(pipeline, checked.bindings(), stateDir, loadsInChunks);
    CheckFindings findings = new CheckFindings();
    StartPlan plan =
        new ResumeRules(request, store, report.state())
            .plan(marker, checked.lockHolder().isPresent(), findings);
    report.check(findings);
    if (plan.rewound()) {
      findings.problem(
          ResumeRules.lostCommitsMessage(),
          "The next run catches up from the target's own position.");
    }
    Stream.concat(findings.problems().stream(), findings.warnings().stream())
        .map(CheckFindings.Finding::toString)
        .forEach(notes::add);
    notes.add(report.record().summary());
    matchesMarker = plan.targetMatchesMarker();
  }

  @Override
  public State state() {
    State known = checked.lockHolder().isPresent() ? State.RUNNING : State.STOPPED;
    return isUnreachable() ? State.UNKNOWN : known;
  }

  @Override
  public List<String> notes() {
    return notes;
  }

  @Override
  public boolean isUnreachable() {
    return checked.server() == null;
  }

  @Override
  public boolean matchesMarker() {
    return matchesMarker;
  }

  @Override
  public TableName tableOf(TableMapping mapping) {
    return bindingOf(mapping).target();
  }

  @Override
  public TableBinding bindingOf(TableMapping mapping) {
    return bySource.getOrDefault(mapping.source(), TargetStatus.super.bindingOf(mapping));
  }

  /** Without the catalog there is only the file's spelling, which need not be exact. */
  @Override
  public boolean isMappedTo(TableMapping mapping, TableName loaded) {
    TableBinding found = bySource.get(mapping.source());
    return found != null
        ? found.target().equals(loaded)
        : matches(mapping.target().schema(), loaded.schema())
            && mapping.targetNames().stream().anyMatch(name -> matches(name, loaded.name()));
  }

  /** Counts them in the target if it can, since a replay may have followed the last commit. */
  @Override
  public long openDeadLetters(ReplicaState replica) {
    return isUnreachable()
        ? TargetStatus.super.openDeadLetters(replica)
        : new DeadLetterAdmin(pipeline).countOpen();
  }

  private static boolean matches(String written, String exact) {
    return !IdentifierNames.matchingInPostgres(written, List.of(exact), name -> name).isEmpty();
  }
}
