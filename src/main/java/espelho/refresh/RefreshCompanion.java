package espelho.refresh;

import espelho.job.JobCompanion;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.report.MessageReporter;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * Puts the refreshes into a job, and tells an attached user of each table's first one, and of the
 * first after a failure. Failures themselves go to the job's log.
 */
public final class RefreshCompanion implements JobCompanion {
  private static final Duration REPORT_INTERVAL = Duration.ofSeconds(2);

  private final RefreshPlan plan;
  private final Set<TableName> reported = new HashSet<>();
  private Instant nextReport = Instant.MIN;

  public RefreshCompanion(RefreshPlan plan) {
    this.plan = plan;
  }

  @Override
  public Optional<String> describe() {
    String subject = plan.besideStream() ? "It also " : "Pipeline " + plan.pipeline().name() + " ";
    return Optional.of(subject + plan.summary() + ".");
  }

  @Override
  public <T> void addTo(DataStream<T> last) {
    last.flatMap(new RefreshFunction<>(plan), Types.VOID)
        .name("Refresh queried tables")
        .setDescription(
            "Reads %s by query. Accumulators shows each table's state"
                .formatted(CheckFindings.abbreviate(plan.pipeline().sourceTables())))
        .uid("espelho/" + plan.pipeline().name() + "/refresher")
        .forceNonParallel();
  }

  @Override
  public void report(JobClient job, MessageReporter reporter) {
    Instant now = Instant.now();
    if (now.isBefore(nextReport)) {
      return;
    }
    nextReport = now.plus(REPORT_INTERVAL);
    Map<String, Object> rows = job.getAccumulators().exceptionally(ended -> Map.of()).join();
    for (TableName table : plan.pipeline().sourceTables()) {
      String text = String.valueOf(rows.getOrDefault(RefreshFunction.rowName(table), ""));
      if (!text.startsWith(RefreshSchedule.REFRESHED)) {
        reported.remove(table);
      } else if (reported.add(table)) {
        reporter.info(table + " was " + text);
      }
    }
  }
}
