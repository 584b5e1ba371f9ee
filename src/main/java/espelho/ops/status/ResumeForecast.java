package espelho.ops.status;

import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.StartPlan;
import espelho.commit.store.Marker;
import espelho.commit.store.StateStore;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.connector.postgres.ResumeRequests;
import espelho.connector.postgres.TargetInspector;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.model.Findings;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells {@code status} what a run would find if it held the target against the job's state. */
final class ResumeForecast {
  private ResumeForecast() {}

  /** Adds to the notes, and returns whether the target is where the marker says that it is. */
  static boolean describe(
      PipelineSettings pipeline,
      PostgresTargetCheck.Result target,
      StateStore store,
      String stateDir,
      @Nullable Marker marker,
      List<String> notes) {
    TargetInspector.Report report =
        new TargetInspector(pipeline.target(), target.bindings(), pipeline.name()).report();
    ResumeRequest request =
        ResumeRequests.of(
            pipeline, target.bindings(), stateDir, pipeline.source() instanceof SqlServerSettings);
    Findings findings = new Findings();
    StartPlan plan =
        new ResumeRules(request, store, report.state())
            .plan(marker, target.lockHolder().isPresent(), findings);
    if (plan.rewound()) {
      findings.problem(
          ResumeRules.lostCommits(), "The next run catches up from the target's own position.");
    }
    Stream.concat(findings.problems().stream(), findings.warnings().stream())
        .map(Findings.Finding::toString)
        .forEach(notes::add);
    notes.add(report.record().summary());
    return plan.inPlace();
  }
}
